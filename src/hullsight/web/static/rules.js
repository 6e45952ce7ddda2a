// The site's rules, where they are added, changed and removed.

import { request, send } from "./api.js";
import { button, cardHead, el, empty, faultText, field, fill, muted, option } from "./dom.js";
import { checkbox, showDialog, tick, toast } from "./dom.js";
import { counted, duration, sentence } from "./format.js";

export async function rulesCard(signal) {
  const card = el("section.card.rules");

  async function load() {
    const response = await request("rules", { signal });
    const [known, version] = [await response.json(), response.headers.get("ETag")];

    /** `old` is null for a new rule, and `saved` is null for one that is removed. */
    function edit(old) {
      async function save(saved) {
        const rules = known.rules.map((it) => (it === old ? saved : it)).concat(old ? [] : saved);
        await send("PUT", "rules", { rules: rules.filter(Boolean) }, { "If-Match": version });
        dialog.close();
        toast(saved ? "Saved to the site file, and in use from now on." : "The rule is removed.");
        await load();
      }
      const dialog = showDialog(old?.name ?? "Add a rule", ruleForm(old, known, save));
      dialog.classList.add("medium");
    }

    function row(rule) {
      const change = button("Change", () => edit(rule), "quiet.changes");
      change.ariaLabel = `Change ${rule.name}`;
      return el("li", el("h3", rule.name), change, muted(inWords(rule)));
    }

    const none = empty("No rules yet", "A rule tells you of speeding, lingering or no AIS.");
    const reach = known.notifications
      ? `Alerts also go to ${counted(known.notifications, "recipient")} in the site file.`
      : "For mail or a message on a phone, add [[notifications]] to the site file.";
    fill(
      card,
      cardHead("Rules", button("Add a rule", () => edit(null), "plain.changes")),
      known.rules.length ? el("ul", known.rules.map(row)) : none,
      el("p.hint.footnote.changes", reach),
    );
  }
  await load();
  return card;
}

function inWords(rule) {
  const parts = [
    rule.blind_for_s && `blind for ${duration(rule.blind_for_s)}`,
    rule.types.join(" or "),
    rule.line && `crossing ${rule.line}`,
    rule.direction && `going ${rule.direction}`,
    rule.zone && `in ${rule.zone}`,
    rule.in_zone_s && `for ${duration(rule.in_zone_s)}`,
    rule.speed_above_kn && `faster than ${rule.speed_above_kn} kn`,
    rule.length_above_m && `longer than ${rule.length_above_m} m`,
    rule.length_below_m && `shorter than ${rule.length_below_m} m`,
    rule.no_ais && "with no AIS match",
    rule.mmsis.length && `one of ${counted(rule.mmsis.length, "MMSI")}`,
    rule.except_mmsis.length && `except ${counted(rule.except_mmsis.length, "MMSI")}`,
    rule.hours.join(" or "),
  ];
  return `${sentence(parts.filter(Boolean).join(", "))} (${rule.cameras.join(", ")})`;
}

const choice = (value, checked) => tick(value, checkbox(checked, { value }));
const ticked = (group) => [...group.querySelectorAll(":checked")].map(({ value }) => value);
const group = (legend, ...content) => el("fieldset", el("legend", legend), content);
const text = (value, placeholder = "") => el("input", { value: value ?? "", placeholder });
const number = (value, placeholder = "Any") =>
  el("input", { type: "number", step: "any", min: 0, value: value ?? "", placeholder });
const amount = (input, scale = 1) =>
  input.value ? +(input.valueAsNumber * scale).toFixed(2) : undefined;
const minutes = (seconds) => (seconds === undefined ? undefined : +(seconds / 60).toFixed(4));
const listed = (input, between) =>
  input.value.split(between).map((each) => each.trim()).filter(Boolean);
const common = (lists) => (lists[0] ?? []).filter((it) => lists.every((list) => list.includes(it)));
const hasType = (types, type) => types.some((it) => it.toLowerCase() === type.toLowerCase());

/** Offer pairs of a value and its text, and keep what was chosen if it is among them. */
function reoffer(select, choices, chosen) {
  fill(select, choices.map(([value, words]) => option(value, words)));
  select.value = choices.some(([value]) => value === chosen) ? chosen : choices[0][0];
}

function ruleForm(old, known, save) {
  const rule = old ?? { cameras: [known.cameras[0]?.name], types: [], hours: [] };
  const name = el("input", { value: rule.name ?? "", required: true, maxLength: 80 });
  const cameras = group(
    "Cameras",
    known.cameras.map((it) => choice(it.name, rule.cameras.includes(it.name))),
  );
  const [place, direction, types, fault] = [el("select"), el("select"), group(), faultText()];
  const inputs = {
    speed: number(rule.speed_above_kn),
    stay: number(minutes(rule.in_zone_s)),
    longer: number(rule.length_above_m),
    shorter: number(rule.length_below_m),
    mmsis: text(rule.mmsis?.join(", "), "Any"),
    except: text(rule.except_mmsis?.join(", "), "None"),
    blind: number(minutes(rule.blind_for_s) ?? 5, ""),
    hours: text(rule.hours.join(", "), "Always, or 22:00-06:00"),
    coolDown: number(minutes(rule.cool_down_s), "10"),
  };
  const noAis = choice("Only with no AIS match", Boolean(rule.no_ais));
  const way = field("Direction", direction);
  const stay = field("In the zone for, in minutes", inputs.stay);
  const [blind, lacks] = [field("Blind for, in minutes", inputs.blind), el("p.hint")];
  const vessel = el(
    ".rule-fields",
    types,
    way,
    stay,
    lacks,
    field("Faster than, in knots", inputs.speed),
    field("Longer than, in metres", inputs.longer),
    field("Shorter than, in metres", inputs.shorter),
    field("Only these MMSIs", inputs.mmsis),
    field("Except these MMSIs", inputs.except),
    noAis,
  );
  const target = () => [place.value.split(":")[0], place.value.replace(/^\w+:?/, "")];

  /** Offer only what all of the chosen cameras have. */
  function narrow(wanted = { place: place.value, way: direction.value, types: ticked(types) }) {
    const chosen = known.cameras.filter((it) => ticked(cameras).includes(it.name));
    const lines = common(chosen.map((it) => Object.keys(it.lines)));
    const places = [
      ...common(chosen.map((it) => it.zones)).map((it) => [`zone:${it}`, `A vessel is in ${it}`]),
      ...lines.map((it) => [`line:${it}`, `A vessel crosses ${it}`]),
      ["blind", "The camera is blind"],
    ];
    reoffer(place, places, wanted.place);
    const [kind, shape] = target();
    const ways = kind === "line" ? common(chosen.map((it) => it.lines[shape])) : [];
    reoffer(direction, [["", "Either"], ...ways.map((it) => [it, it])], wanted.way);
    // A type that has lost its examples stays, or the rule would take every type once it is saved.
    const given = common(chosen.map((it) => it.types));
    const offered = [...given, ...rule.types.filter((it) => !hasType(given, it))];
    const boxes = offered.map((it) => choice(it, hasType(wanted.types, it)));
    fill(types, el("legend", "Only these types"), boxes);
    [vessel.hidden, blind.hidden] = [kind === "blind", kind !== "blind"];
    [way.hidden, stay.hidden] = [kind !== "line", kind !== "zone"];
    const isCalibrated = chosen.every((it) => it.is_calibrated);
    fill(
      lacks,
      !isCalibrated && "Speed, length and AIS need a calibration of the camera. ",
      !known.has_ais && "AIS needs a feed in the site file.",
    );
  }
  cameras.onchange = place.onchange = () => narrow();
  const first = rule.line ? `line:${rule.line}` : rule.zone ? `zone:${rule.zone}` : old && "blind";
  narrow({ place: first, way: rule.direction, types: rule.types });

  function entered() {
    const [kind, shape] = target();
    const always = {
      name: name.value,
      cameras: ticked(cameras),
      hours: listed(inputs.hours, /[,;]/),
      cool_down_s: amount(inputs.coolDown, 60),
    };
    if (kind === "blind") return { ...always, blind_for_s: amount(inputs.blind, 60) };
    return {
      ...always,
      [kind]: shape,
      types: ticked(types),
      direction: direction.value || undefined,
      in_zone_s: kind === "zone" ? amount(inputs.stay, 60) : undefined,
      speed_above_kn: amount(inputs.speed),
      length_above_m: amount(inputs.longer),
      length_below_m: amount(inputs.shorter),
      no_ais: ticked(noAis).length > 0,
      mmsis: listed(inputs.mmsis, /[\s,;]/),
      except_mmsis: listed(inputs.except, /[\s,;]/),
      ais_wait_s: rule.ais_wait_s,
    };
  }

  // The service names the site file and the rule's place in it, which the form does not show.
  const tell = ({ message }) =>
    fill(fault, sentence(message.replace(/^.*?\.toml: |rules\[\d+\](\.|: )/g, "")));
  function onsubmit(event) {
    event.preventDefault();
    save(entered()).catch(tell);
  }
  const remove = () =>
    confirm(`Remove ${old.name}? Its alerts stay in the log.`) && save(null).catch(tell);
  const times = [field("Hours", inputs.hours), field("Cool-down, in minutes", inputs.coolDown)];
  const actions = [old && button("Remove", remove, "danger"), el("button.primary", "Save")];
  return el(
    "form",
    { onsubmit, autocomplete: "off" },
    el(
      ".rule-form",
      el(".rule-fields", field("Name", name), field("Alert when", place), cameras, blind),
      vessel,
      el(".rule-fields", times),
    ),
    el(".card-foot", fault, actions),
  );
}

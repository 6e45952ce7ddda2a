// Plays a clip, with its lines, tracks and time drawn over it.

import { get } from "./api.js";
import { button, checkbox, el, fill, option, svg, tick } from "./dom.js";
import { classColour, moment } from "./format.js";
import { boxes, drawShapes, toShapes } from "./overlay.js";

const SPEEDS = [0.25, 0.5, 1, 2, 4, 8, 16];
const POLL_MS = 1000;
const LONGEST_GLIDE_S = 3;

/**
 * `path` is "clips/ID" or "footage/CAMERA/START/END". Times are Unix seconds.
 * `fallback` is shown in its place if there is no clip.
 */
export function clipPlayer(path, options = {}) {
  const { autoplay = true, speed = 1, fallback, ontime, onended } = options;
  let clip = null;
  let wanted = null; // A time that was asked for before the video could go there.

  const video = el("video", { muted: true, playsInline: true, preload: "auto", onclick: toggle });
  const [shapes, moving, stamp] = [el(".layer"), el(".layer"), el("time.stamp")];
  const notice = el("p.player-notice", { role: "status" }, "Loading the clip…");
  const stage = el(".stage", video, shapes, moving, stamp, notice);
  const play = button("Play", toggle, "play");
  const bar = el("input", { type: "range", step: "any", ariaLabel: "Time in the clip" });
  const mark = el("span.moment", { hidden: true, title: "The moment of the event" });
  const rate = el("select", { ariaLabel: "Speed" });
  const overlay = checkbox(true);
  const download = el("a.button", { href: `${path}/original`, download: "" }, "Download");
  const controls = [play, el(".seek", bar, mark), rate, tick("Overlay", overlay), download];
  const node = el(".player", stage, el(".player-controls", controls));

  const now = () => wanted ?? (clip ? clip.start_s + video.currentTime : null);
  const first = () => Math.max(clip.start_s, clip.from_s);

  function seek(time) {
    wanted = video.readyState ? null : time;
    if (wanted === null) video.currentTime = Math.max(time - clip.start_s, 0);
    if (clip) draw();
  }

  function toggle() {
    if (!clip) return;
    if (!video.paused) return video.pause();
    if (video.ended) seek(first());
    video.play().catch(() => {}); // A pause may come first, and a fault has its own event.
  }

  function draw() {
    const time = now();
    fill(stamp, moment(time * 1000));
    fill(moving, drawTracks(clip, time));
    bar.value = time;
    bar.ariaValueText = moment(time * 1000);
    ontime?.(time);
  }

  function animate() {
    if (!node.isConnected) video.pause();
    if (video.paused) return;
    draw();
    requestAnimationFrame(animate);
  }

  function show(found) {
    const isFirst = !clip;
    wanted = now();
    clip = found;
    wanted ??= first();
    const resumes = isFirst ? autoplay : !video.paused || video.ended;
    fill(shapes, drawShapes(toShapes({ ...clip, water: [], ignore: [] })));
    Object.assign(bar, { min: first(), max: clip.end_s });
    const share = (clip.moment_s - first()) / (clip.end_s - first());
    mark.hidden = clip.moment_s === null || !(share >= 0 && share <= 1);
    mark.style.setProperty("--share", share);
    video.onloadedmetadata = () => {
      const { width, height } = clip;
      const aspect = width ? width / height : video.videoWidth / video.videoHeight;
      stage.style.setProperty("--aspect", aspect);
      fill(notice, clip.pending && "The rest is still being recorded.");
      seek(now());
      if (resumes) toggle();
    };
    // A clip that grows is another file, of which the browser must mix no two versions.
    video.src = `${path}/video?until=${clip.end_s}`;
  }

  async function load() {
    try {
      const found = await get(path);
      if (!clip || !found.pending) show(found);
      if (!found.pending) return;
    } catch (error) {
      if (error.status !== 409) return fill(node, fallback, el("p.hint", error.message));
      fill(notice, error.message);
    }
    setTimeout(() => node.isConnected && load(), POLL_MS);
  }

  fill(rate, SPEEDS.map((each) => option(each, `${each}×`)));
  rate.onchange = () => (video.playbackRate = video.defaultPlaybackRate = +rate.value);
  rate.value = SPEEDS.includes(speed) ? speed : 1;
  rate.onchange();
  bar.oninput = () => clip && seek(+bar.value);
  overlay.onchange = () => stage.classList.toggle("bare", !overlay.checked);
  Object.assign(video, {
    onplay: () => fill(play, "Pause") && animate(),
    onpause: () => fill(play, "Play") && draw(),
    onended: () => clip.pending || onended?.(),
    onerror: () => fill(notice, "The clip cannot be played here. Download it to watch it."),
  });
  load();
  return { node, video, now, seek };
}

/** Each vessel's box at this time. The event's own is named, and has its course drawn. */
function drawTracks(clip, time) {
  const found = boxesAt(clip.boxes, time);
  const isOwn = (box) => box.track === clip.track;
  const picture = { width: 1, height: 1 };
  const others = boxes(found.filter((box) => !isOwn(box)), picture);
  const own = clip.boxes.flatMap((frame) => frame.boxes.filter(isOwn));
  if (!own.length) return others;
  const points = own.map(({ xyxy: [left, , right, bottom] }) => [(left + right) / 2, bottom]);
  const course = svg("polyline", { class: "course", points: points.join(" ") });
  course.style.setProperty("--colour", classColour(own.at(-1).label));
  return [
    svg("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none" }, course),
    el(".others", others),
    boxes(found.filter(isOwn), picture, (box) => box.label),
  ];
}

/** The detector sees a few frames a second. Between them, each box glides. */
function boxesAt(frames, time) {
  const index = frames.findLastIndex((frame) => frame.time_s <= time + 0.001);
  const [before, after] = [frames[index], frames[index + 1]];
  if (!before) return [];
  const [gone, step] = [time - before.time_s, after ? after.time_s - before.time_s : Infinity];
  if (step > LONGEST_GLIDE_S) return gone < 0.5 ? before.boxes : [];
  return before.boxes.map((box) => {
    const next = after.boxes.find((other) => other.track === box.track) ?? box;
    const xyxy = box.xyxy.map((edge, side) => edge + ((next.xyxy[side] - edge) * gone) / step);
    return { ...box, xyxy };
  });
}

// A position as charts, plotters and map sites write it.

const NUMBER = String.raw`\d+(?:\.\d+)?`;
const DECIMAL = new RegExp(String.raw`^([-+]?${NUMBER})°?[,;\s]+([-+]?${NUMBER})°?$`);
const ANGLE = String.raw`(${NUMBER})(?:[°º\s]+(${NUMBER}))?(?:['′’\s]+(${NUMBER}))?[°º'′’"″”\s]*`;
const LETTERS_LAST = new RegExp(String.raw`^${ANGLE}([NS])[,;\s]*${ANGLE}([EW])$`);
const LETTERS_FIRST = /^([NS])\s*(.+?)[,;\s]*([EW])\s*(.+)$/;

/** { latitude, longitude }, or null if the text could mean something else. */
export function parsePlace(typed) {
  const text = typed.toUpperCase().replaceAll("−", "-").replace(/[()]/g, "").trim();
  const decimal = text.match(DECIMAL);
  // Without a point, "59,9" is one number with a decimal comma.
  if (decimal) return /\.|\s/.test(text) ? { latitude: +decimal[1], longitude: +decimal[2] } : null;
  const parts = text
    .replace(LETTERS_FIRST, "$2$1 $4$3")
    .replace(/(\d),(\d)/g, "$1.$2")
    .match(LETTERS_LAST);
  if (!parts) return null;
  const place = { latitude: degrees(parts.slice(1, 5)), longitude: degrees(parts.slice(5)) };
  return Number.isNaN(place.latitude + place.longitude) ? null : place;
}

function degrees([whole, minutes = 0, seconds = 0, side]) {
  if (minutes >= 60 || seconds >= 60) return NaN;
  return +(("SW".includes(side) ? -1 : 1) * (+whole + minutes / 60 + seconds / 3600)).toFixed(7);
}

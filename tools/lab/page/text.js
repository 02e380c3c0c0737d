// Elements, and quantities in words. A string only ever becomes a text node.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

/** html("td.number.bad", {title: "why"}, ...children). The attributes may be left out, as may any child. */
function html(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes.filter(Boolean));
  return fill(node, children[0]?.constructor === Object ? children.shift() : {}, children);
}

function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function section(id, title, ...children) {
  return html("section", {id}, html("h2", title), children);
}

/** A part that opens. Its contents are made when it first does, since they may be large. */
function fold(id, summary, makeContents) {
  const node = html("details", {id}, html("summary", summary));
  node.populate = () => node.children.length === 1 && fill(node, {}, [makeContents()]);
  node.addEventListener("toggle", node.populate);
  return node;
}

/** At most this many significant digits, with no zeros trailing. */
function plain(value, digits = 3) {
  const size = Math.abs(value), rounded = Number(value.toPrecision(digits));
  return size !== 0 && (size < 1e-3 || size >= 1e6) ? rounded.toExponential().replace("e+", "e") : String(rounded);
}

const threeDigits = (value) => (value >= 999.5 ? value.toFixed(0) : value < 1e-3 ? plain(value) : value.toPrecision(3));
const tickDigits = (value) => plain(value, 9);

function scaled(value, units, format) {
  let unit = 0;
  for (; value >= 999.5 && unit + 1 < units.length; ++unit) value /= 1000;
  return `${format(value)} ${units[unit]}`;
}

const duration = (seconds, format = threeDigits) => scaled(seconds * 1e9, ["ns", "µs", "ms", "s"], format);
const withPrefix = (value, unit, format = threeDigits) =>
  scaled(value, ["", "k", "M", "G", "T", "P"].map((prefix) => prefix + unit), format);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const clock = (seconds) => new Date(seconds * 1000).toLocaleTimeString([], {hourCycle: "h23"});
const baseName = (path) => path.slice(path.lastIndexOf("/") + 1);
const placeName = (place) => (place.line ? `${baseName(place.file)}:${place.line}` : "");

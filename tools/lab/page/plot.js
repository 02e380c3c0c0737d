// Axes with round ticks, and the frame that charts and pictures are drawn in.

/** Multiples of 1, 2 or 5 times a power of ten. */
function evenTicks(low, high, most, leastStep = 0) {
  const rough = Math.max(high / most - low / most, leastStep), power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((lead) => lead * power >= rough * 0.999);
  const first = Math.ceil(low / step - 1e-9), count = Math.floor(high / step + 1e-9) - first + 1;
  return count <= most + 1 ? Array.from({length: count}, (_, k) => (first + k) * step) : [low];
}

function logarithmicTicks(low, high, most) {
  if (high < 5 * low) return evenTicks(low, high, most);
  const first = Math.floor(Math.log10(low));
  const powers = Array.from({length: Math.floor(Math.log10(high)) - first + 1}, (_, k) => 10 ** (first + k));
  const choices = [[1, 2, 5], [1, 3], [1]].map((leads) =>
    powers.flatMap((power) => leads.map((lead) => lead * power)).filter((tick) => tick >= low && tick <= high));
  const every = Math.ceil(powers.length / most);
  return choices.find((ticks) => ticks.length <= most + 1) ?? choices[2].filter((_, k) => k % every === 0);
}

// An axis has `ticks`, a `label` for each, and the `fraction` of its length at which a value lies.

function valueAxis(low, high, most = 5) {
  const ticks = low < high ? evenTicks(low, high, most) : [low];
  // Close ticks need more digits to differ.
  const digits = Math.log10(Math.max(-low, high) / (ticks[1] - ticks[0])) + 2;
  return {
    ticks,
    label: (tick) => plain(tick, Math.min(Math.ceil(digits) || 6, 17)),
    fraction: (value) => (low < high ? (value / 2 - low / 2) / (high / 2 - low / 2) : 0.5),
  };
}

function logarithmicAxis(low, high, label, title) {
  const fraction = (value) => Math.log(value / low) / Math.log(high / low);
  return {ticks: logarithmicTicks(low, high, 6), label, title, fraction};
}

/** Whole numbers from `first` to `last`, each in the middle of its cell. */
function indexAxis(first, last, most, title) {
  return {
    ticks: evenTicks(first, last, most, 1).map((tick) => tick + 0),
    label: (tick) => (tick >= 1e6 ? `${tickDigits(tick / 1e6)}M` : String(tick)),
    title,
    fraction: (index) => (index - first + 0.5) / (last - first + 1),
  };
}

const reversed = (axis) => ({...axis, fraction: (value) => 1 - axis.fraction(value)});
const labelWidth = (axis) => 7 * Math.max(...axis.ticks.map((tick) => axis.label(tick).length)) + 14;

/** An area of `width` by `height` with its axes round it. Marks are added in the area's own coordinates. */
class Plot {
  constructor({name, across, up, width, height, right = 24, hasGrid = true}) {
    Object.assign(this, {across, up, width, height});
    const left = labelWidth(up), top = up.title ? 26 : 10, bottom = across.title ? 42 : 26;
    const size = [left + width + right, top + height + bottom];
    this.node = svg("svg", {class: "plot", role: "img", "aria-label": name, width: size[0],
                            viewBox: `${-left} ${-top} ${size.join(" ")}`});
    for (const tick of across.ticks) {
      this.add("path", {class: "tick", d: `M${this.x(tick)} ${height}v4`});
      this.text(this.x(tick), height + 17, "middle", across.label(tick));
      if (hasGrid) this.add("path", {class: "grid", d: `M${this.x(tick)} 0v${height}`});
    }
    for (const tick of up.ticks) {
      this.add("path", {class: "tick", d: `M0 ${this.y(tick)}h-4`});
      this.text(-8, this.y(tick) + 4, "end", up.label(tick));
      if (hasGrid) this.add("path", {class: "grid", d: `M0 ${this.y(tick)}h${width}`});
    }
    this.add("path", {class: "tick", d: `M0 0v${height}h${width}`});
    if (across.title) this.text(width / 2, height + 36, "middle", across.title);
    if (up.title) this.text(0, -12, "start", up.title);
  }

  x(value) { return this.width * this.across.fraction(value); }
  y(value) { return this.height * (1 - this.up.fraction(value)); }

  add(tag, attributes, ...children) { return this.node.appendChild(svg(tag, attributes, children)); }
  text(x, y, anchor, words, more) { return this.add("text", {x, y, "text-anchor": anchor, ...more}, words); }
  line(points, attributes) {
    return this.add("polyline", {points: points.map(([x, y]) => `${this.x(x)},${this.y(y)}`).join(" "), ...attributes});
  }
  dot([x, y], attributes, tip) {
    return this.add("circle", {cx: this.x(x), cy: this.y(y), ...attributes}, svg("title", {}, tip));
  }
}

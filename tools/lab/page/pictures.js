// What `lab.show` draws, with axes.

function linePicture(shown) {
  const size = shown.extents[0], count = shown.outline.length, margin = shown.high / 25 - shown.low / 25;
  const isPadded = Number.isFinite(shown.low - margin) && Number.isFinite(shown.high + margin);
  const up = isPadded ? valueAxis(shown.low - margin, shown.high + margin) : valueAxis(shown.low, shown.high);
  const plot = new Plot({name: shown.name, across: indexAxis(0, size - 1, 6), up, width: 450, height: 220});
  const step = plot.width / count;
  let path = "", gaps = "";
  shown.outline.forEach((column, k) => {
    const x = (k + 0.5) * step;
    if (!column) return (gaps += `M${x} 0v${plot.height}`);
    path += `${shown.outline[k - 1] ? "L" : "M"}${x} ${plot.y(column[0])}V${plot.y(column[1])}`;
    if (size <= 64) plot.dot([k, column[0]], {class: "mark", r: 2.5}, `[${k}] = ${plain(column[0], 6)}`);
  });
  plot.node.prepend(svg("path", {class: "not-finite", d: gaps, "stroke-width": Math.max(step / 2, 1)}));
  plot.add("path", {class: "curve", d: path});
  return plot.node;
}

function colourBar(plot, axis, colours, id) {
  const x = plot.width + 12, height = plot.height;
  // Equal values all have the middle colour.
  const stops = axis.fraction(0) === axis.fraction(1) ? [colours[colours.length >> 1]] : colours;
  plot.add("linearGradient", {id, x1: 0, y1: 1, x2: 0, y2: 0}, stops.map((colour, k) =>
    svg("stop", {offset: k / (colours.length - 1), "stop-color": `rgb(${colour})`})));
  plot.add("rect", {class: "colour-bar", x, width: 12, height, fill: `url(#${id})`});
  for (const tick of axis.ticks) {
    const y = height * (1 - axis.fraction(tick));
    plot.add("path", {class: "tick", d: `M${x + 12} ${y}h4`});
    plot.text(x + 20, y + 4, "start", axis.label(tick));
  }
}

function gridPicture(shown, colours, id) {
  const {rows, columns} = shown, isHeatMap = shown.white === 0;
  // An image keeps its proportions, and a long thin matrix is stretched.
  const least = isHeatMap ? 120 : 8, scale = Math.min(400 / columns, 320 / rows);
  const width = Math.max(columns * scale, least), height = Math.max(rows * scale, least);
  const values = isHeatMap && shown.low !== null && valueAxis(shown.low, shown.high, Math.max(Math.round(height / 50), 4) + 1);
  const plot = new Plot({
    name: shown.name,
    across: indexAxis(0, columns - 1, Math.ceil(width / 70)),
    up: reversed(indexAxis(0, rows - 1, Math.ceil(height / 50))),
    width, height,
    right: values ? labelWidth(values) + 24 : 24,
    hasGrid: false,
  });
  const tip = svg("title", {});
  const image = plot.add("image", {href: shown.url, width, height, preserveAspectRatio: "none",
                                   class: scale >= 2 ? "cells" : ""}, tip);
  image.addEventListener("mousemove", (event) => {
    const box = image.getBoundingClientRect();
    const index = (part, count) => Math.max(0, Math.min(Math.floor(part * count), count - 1));
    tip.textContent = `row ${index((event.clientY - box.top) / box.height, rows)}, ` +
                      `column ${index((event.clientX - box.left) / box.width, columns)}`;
  });
  if (values) colourBar(plot, values, colours, id);
  return plot.node;
}

function picture(shown, colours, number) {
  const hasValues = shown.low !== null, isClipped = shown.white > 0 && (shown.low < 0 || shown.high > shown.white);
  const caption = html("figcaption", html("b", shown.name), " ",
    html("span.faint", shown.extents.join(" × "),
         hasValues && `, from ${plain(shown.low, 6)} to ${plain(shown.high, 6)}`,
         shown.extents.includes(0) && ", no elements to draw"),
    isClipped && html("span.warning", `, clipped to 0 and ${shown.white}`),
    shown.notFinite > 0 && html("span.bad", `, ${shown.notFinite.toLocaleString("en")} not finite (red)`));
  return html("figure", caption, shown.outline.length > 0 && linePicture(shown),
              shown.url && gridPicture(shown, colours, `colours-${number}`));
}

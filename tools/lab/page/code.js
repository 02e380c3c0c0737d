// Generated code beside its C++. A line and the code made from it share a colour; a click on either finds the other.

function codePanes(code, id) {
  // The code follows the results by a moment. Keeping its room keeps the page from jumping.
  if (!code) return html("div.code.awaited", html("p.faint", "No generated code has come for this kernel."));
  const keyOf = ({place}) => `${place.line}:${place.file}`;
  const counts = new Map();
  for (const piece of code.pieces.filter(({place}) => place.line > 0)) {
    counts.set(keyOf(piece), (counts.get(keyOf(piece)) ?? 0) + piece.text.split("\n").length - 1);
  }
  const keys = [...new Set(code.sources.map(keyOf))].filter((key) => counts.has(key));
  const row = (line, ...cells) => {
    const number = keys.indexOf(keyOf(line));
    const link = number < 0 ? {} : {"data-line": number, style: `--colour: var(--series-${number % 8})`};
    return html("div.row", link, html("span.gutter", line.place.line || ""), cells);
  };

  const hasSeveralFiles = new Set(code.sources.map(({place}) => place.file)).size > 1;
  const sources = html("div.pane", {id: `${id}-sources`}, html("div", code.sources.map((line, k) => [
    hasSeveralFiles && line.place.file !== code.sources[k - 1]?.place.file && html("div.file", baseName(line.place.file)),
    row(line, html("span.gutter.count", {title: "lines of generated code"}, counts.get(keyOf(line))), html("pre", line.text)),
  ])));
  const generated = html("div.pane", {id: `${id}-generated`},
                         html("div", code.pieces.map((piece) => row(piece, html("pre", piece.text)))));
  const panes = html("div.code", html("h3", "C++"), html("h3", code.language), sources, generated);
  // Constants and helpers come before the kernel.
  requestAnimationFrame(() => (generated.scrollTop ||= generated.querySelector("[data-line]")?.offsetTop ?? 0));

  const lineAt = (event) => event.target.closest("[data-line]")?.dataset.line;
  panes.addEventListener("mouseover", (event) => {
    for (const each of panes.querySelectorAll(".lit")) each.classList.remove("lit");
    for (const each of panes.querySelectorAll(`[data-line="${lineAt(event)}"]`)) each.classList.add("lit");
  });
  // Each further click goes on to the next piece of that line.
  panes.addEventListener("click", (event) => {
    const other = sources.contains(event.target) ? generated : sources, lead = 24;
    const tops = [...other.querySelectorAll(`[data-line="${lineAt(event)}"]`)].map((each) => each.offsetTop - lead);
    if (tops.length === 0 || !getSelection().isCollapsed) return;
    const isAtEnd = other.scrollTop + other.clientHeight >= other.scrollHeight - 1;
    other.scrollTop = tops.find((top) => !isAtEnd && top > other.scrollTop + 1) ?? tops[0];
  });
  return panes;
}

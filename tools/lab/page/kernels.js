// The table of kernels, and what is known about each.

function isWrong(save, run) {
  return save.comparisons.flat().some((row) => save.runs[row.run] === run && row.deviation.wrong > 0);
}

function verdictWords({kind, speedup, earlier, words}) {
  const title = earlier > 0 ? `timed in turns with code that took ${duration(earlier)}` : "";
  if (kind === "faster") return html("span.good", {title}, `${threeDigits(speedup)}× faster`);
  if (kind === "slower") return html("span.bad", {title}, `${threeDigits(1 / speedup)}× slower`);
  return html("span.faint", {title}, {first: "new", sameCode: "same code", otherArguments: "other arguments"}[kind] ?? words);
}

const meter = (fraction, style = "") =>
  html("span.meter", {style}, html("span", {style: `width: ${100 * Math.min(fraction, 1)}%`}));

/** A rate, and its share of the device's limit. The limit that binds stands out. */
function rateCell(amount, unit, run, limit, binds) {
  if (amount === null || !(run.time > 0)) return html("td.number.faint", "–");
  const rate = amount / run.time, share = rate / limit;
  return html(`td.number.${binds ? "binds" : "faint"}`, withPrefix(rate, unit),
              limit && html("span.share", `${share > 0 && share < 0.01 ? "<1" : (100 * share).toFixed(0)}%`));
}

function errorWords({largest, wrong}) {
  return html(wrong > 0 ? "b.bad" : "span", largest === null ? "∞" : plain(largest, 2));
}

const remark = (tone, place, ...words) => html(`li.${tone}`, place?.line > 0 && html("code", placeName(place)), words);

/** What must not be missed, and so stands under the kernel's row. */
function alarms(run, row) {
  return [
    row?.deviation.wrong > 0 && remark("bad", null, row.deviation.worst),
    run.outputs.filter((output) => output.notFinite).map((output) => remark("bad", null, `${output.name} ${output.notFinite}`)),
    run.hints.map((hint, k) => remark("hint", hint.place, hint.kind === "check" && "a check remains on ", hint.text,
                                      hint.kind !== run.hints[k + 1]?.kind && html("span.faint", `. ${hint.cure}`))),
  ].flat().filter(Boolean);
}

function kernelRows({run, row}, slowest, save, colourOf, isCompared) {
  const notes = alarms(run, row), isReference = row?.verdict.kind === "first";
  const cells = [
    html("th", {scope: "row"}, swatch(run, colourOf), run.name),
    html("td.number", html("b", duration(run.time))),
    html("td.bar", meter(run.time / slowest, colourOf(run))),
    isCompared && html("td.number", row && (isReference ? html("span.faint", "reference") : verdictWords(row.verdict))),
    isCompared && html("td.number", row && !isReference && errorWords(row.deviation)),
    html("td.number", verdictWords(run.verdict)),
    rateCell(run.bytes, "B/s", run, save.device?.bytesPerSecond, run.bound !== "arithmetic"),
    rateCell(run.flops, "FLOP/s", run, run.peakFlopsPerSecond, run.bound !== "memory"),
    html("td", {title: run.limit}, run.bound),
  ].filter(Boolean);
  return [html(row?.deviation.wrong > 0 ? "tr.kernel.wrong" : "tr.kernel", cells),
          notes.length > 0 && html("tr", html("td", {colspan: cells.length}, html("ul.remarks", notes)))];
}

/** Each comparison is a group of rows, as is each stretch of plain runs between them. */
function kernelTable(save, colourOf) {
  const groups = [];
  save.runs.forEach((run, position) => {
    const comparison = save.comparisons.find((rows) => rows.some((row) => row.run === position));
    if (groups.length === 0 || groups.at(-1).comparison !== comparison) groups.push({comparison, entries: []});
    groups.at(-1).entries.push({run, row: comparison?.find((row) => row.run === position)});
  });
  const isCompared = save.comparisons.length > 0;
  const headings = [
    html("th", "kernel"), html("th.number", "time"), html("th"),
    isCompared && [html("th.number", "against the first"), html("th.number", "largest error")],
    html("th.number", "against its last version"), html("th.number", "memory"), html("th.number", "arithmetic"),
    html("th", "tighter limit"),
  ];
  return html("div.wide", html("table.kernels", html("thead", html("tr", headings)), groups.map(({entries}) => {
    const slowest = Math.max(...entries.map(({run}) => run.time));
    return html("tbody", entries.map((entry) => kernelRows(entry, slowest, save, colourOf, isCompared)));
  })));
}

function expectationList(expectations) {
  return html("ul.remarks.expectations", expectations.map(({buffer, place, deviation, caveat}) =>
    deviation.wrong > 0
      ? remark("bad", place, html("b", buffer), ` is not as expected: ${deviation.worst}`)
      : remark("met", place, html("b", buffer), " is as expected; the largest error is ", errorWords(deviation),
               caveat && `; but it ${caveat}`)));
}

function kernelFacts(run) {
  const fact = (name, ...words) => html("tr", html("th", name), html("td", words));
  const timed = run.loops.reduce((sum, loop) => sum + loop.time, 0);
  return html("table.facts",
    fact("one launch", `moves ${withPrefix(run.bytes, "B")}`, run.flops !== null && ` and does ${withPrefix(run.flops, "FLOP")}`),
    run.limit && fact("limit", run.limit),
    run.schedule && fact("schedule", run.schedule),
    run.registers !== null && fact("registers", `${run.registers}, `,
      run.localBytes > 0 ? html("span.bad", `${run.localBytes} bytes of spills or local arrays`) : "no spills"),
    run.loops.map((loop) => fact([loop.isParallel ? "loop " : "serial ", html("code", placeName(loop.place))],
      loop.time !== null && html("div", html("b", duration(loop.time)), run.loops.length > 1 && meter(loop.time / timed)),
      loop.schedule.map((sentence) => html("div", sentence)))),
    run.outputs.filter((output) => output.change).map((output) =>
      fact("output", html(output.hasChanged ? "b" : "span", `${output.name} ${output.change}`))));
}

function kernelDetails(save, colourOf) {
  return save.runs.map((run) => {
    const code = save.code.find((each) => each.identity === run.identity), id = `kernel-${run.identity}`;
    const changed = run.outputs.filter((output) => output.hasChanged).map((output) => output.name);
    const summary = [swatch(run, colourOf), html("b", run.name),
                     html("span.faint", ` ${counted(run.loops.length, "loop")}`, changed.length > 0 && `; ${changed.join(", ")} changed`)];
    return fold(id, summary, () => [kernelFacts(run), codePanes(code, id)]);
  });
}

// The roofline, and the history of saves.

const chartSize = {width: 450, height: 220};

/** Gives each kernel a colour that it keeps from save to save. */
function colouring(saves) {
  const identities = [...new Set(saves.flatMap((save) => save.runs.map((run) => run.identity)))];
  return (run) => `--colour: var(--series-${identities.indexOf(run.identity) % 8})`;
}

const swatch = (run, colourOf) => html("span.swatch", {style: colourOf(run)});
const legend = (runs, colourOf) => html("p.legend", runs.map((run) => html("span", swatch(run, colourOf), run.name)));

function roofline(save, earlierSaves, colourOf) {
  const {bytesPerSecond: bandwidth, flopsPerSecond: peak} = save.device ?? {};
  if (!bandwidth || !peak) return html("p.faint", "This device has no measured limits.");
  const hasPlace = (run) => run.flops > 0 && run.bytes > 0 && run.time > 0;
  const pointOf = (run) => [run.flops / run.bytes, run.flops / run.time];
  const runs = save.runs.filter(hasPlace);
  const earlier = earlierSaves.flatMap((each) =>
    each.runs.filter((run) => hasPlace(run) && run.verdict.kind !== "sameCode" &&
                              runs.some((now) => now.identity === run.identity))
        .map((run) => ({...run, name: `${run.name}, at save ${each.number}`})));

  const points = [...runs, ...earlier].map(pointOf), ridge = peak / bandwidth;
  const intensities = points.map(([x]) => x), rates = points.map(([, y]) => y);
  const left = Math.min(ridge / 10, ...intensities) / 2, right = Math.max(ridge * 5, ...intensities) * 2;
  const plot = new Plot({
    name: "Roofline",
    across: logarithmicAxis(left, right, tickDigits, "FLOP for each byte"),
    up: logarithmicAxis(Math.min(left * bandwidth, ...rates) / 1.6, Math.max(peak, ...rates) * 2,
                        (rate) => withPrefix(rate, "FLOP/s", tickDigits)),
    ...chartSize,
  });
  plot.line([[left, left * bandwidth], [ridge, peak], [right, peak]], {class: "roof"});
  plot.text(plot.width - 4, plot.y(peak) - 7, "end", `float arithmetic, ${withPrefix(peak, "FLOP/s")}`);
  const [x, y] = [plot.x(left), plot.y(left * bandwidth)];
  const slope = (Math.atan2(plot.y(peak) - y, plot.x(ridge) - x) * 180) / Math.PI;
  plot.text(x + 14, y - 7, "start", `memory, ${withPrefix(bandwidth, "B/s")}`, {transform: `rotate(${slope} ${x} ${y})`});

  const tip = (run) =>
    `${run.name}: ${withPrefix(run.flops / run.time, "FLOP/s")} at ${plain(run.flops / run.bytes)} FLOP for each byte`;
  for (const run of earlier) plot.dot(pointOf(run), {class: "mark past", r: 3, style: colourOf(run)}, tip(run));
  for (const run of runs) {
    plot.dot(pointOf(run), {class: isWrong(save, run) ? "mark wrong" : "mark", r: 5, style: colourOf(run)}, tip(run));
  }
  const absent = save.runs.filter((run) => !hasPlace(run)).map((run) => run.name);
  return [
    plot.node,
    legend(runs, colourOf),
    earlier.length > 0 && html("p.faint", "Small dots are earlier versions."),
    absent.length > 0 && html("p.faint", `Not drawn, for want of a count of arithmetic or bytes: ${absent.join(", ")}.`),
  ];
}

function historyChart(saves, colourOf) {
  const entries = saves.flatMap((save) => save.runs.filter((run) => run.time > 0).map((run) => ({save, run})));
  if (entries.length === 0) return null;
  const times = entries.map(({run}) => run.time), first = saves[0].number;
  const plot = new Plot({
    name: "The time of each kernel at each save",
    across: indexAxis(first, Math.max(saves.at(-1).number, first + 4), 10, "save"),
    up: logarithmicAxis(Math.min(...times) / 1.3, Math.max(...times) * 1.3, (time) => duration(time, tickDigits)),
    ...chartSize,
  });
  for (const save of saves.filter((each) => statuses[each.status].isFailure)) {
    plot.add("path", {class: "failure", d: `M${plot.x(save.number) - 4} ${plot.height - 12}l8 8m0 -8l-8 8`},
             svg("title", {}, `save ${save.number}: ${statuses[save.status].words}`));
  }
  const pointOf = ({save, run}) => [save.number, run.time];
  const latest = [];
  for (const identity of new Set(entries.map(({run}) => run.identity))) {
    const series = entries.filter(({run}) => run.identity === identity), style = colourOf(series[0].run);
    latest.push(series.at(-1).run);
    plot.line(series.map(pointOf), {class: "trail", style});
    for (const {save, run} of series) {
      const kind = isWrong(save, run) ? "mark wrong" : run.verdict.kind === "sameCode" ? "mark past" : "mark";
      plot.dot(pointOf({save, run}), {class: kind, r: saves.length > 50 ? 2.5 : 3.5, style},
               `save ${save.number}: ${run.name}, ${duration(run.time)}`);
    }
  }
  return [plot.node, legend(latest, colourOf),
          html("p.faint", "Pale: the code was unchanged. Hollow: the result was wrong. Cross: the save failed.")];
}

function historyTable(saves) {
  const outcome = (run) => html("span.outcome", `${run.name} ${duration(run.time)} `,
                                ["faster", "slower"].includes(run.verdict.kind) && verdictWords(run.verdict));
  return html("table.saves", saves.toReversed().map((save) =>
    html("tr", html("td.number", save.number), html("td.faint", clock(save.savedAt)),
         html(`td.${statuses[save.status].tone}`, statuses[save.status].words), html("td", save.runs.map(outcome)))));
}

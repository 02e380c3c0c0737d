// The page as a whole.

const statuses = {
  done: {words: "done", tone: "good"},
  differs: {words: "results differ", tone: "bad"},
  doesNotCompile: {words: "does not compile", tone: "bad", isFailure: true},
  failed: {words: "failed", tone: "bad", isFailure: true},
  crashed: {words: "crashed", tone: "bad", isFailure: true},
  abandoned: {words: "did not end", tone: "bad", isFailure: true},
};

function pageHeader(file, save) {
  const {words, tone} = statuses[save.status], {device} = save;
  const status = html(`button.status.${tone}`, {title: "to the top"}, words);
  status.addEventListener("click", () => scrollTo(0, 0));
  return html("header", html("h1", file), status,
    html("span.faint", {title: `${duration(save.compiling)} compiling C++`},
         `save ${save.number} at ${clock(save.savedAt)}, in ${duration(save.took)}`),
    device && html("span.faint.device", html("b", device.name), ` ${device.description}`));
}

function failureSection({status, failure}) {
  const lines = failure.message.trimEnd().split("\n");
  return section("failure", statuses[status].words,
    html("pre.message", lines.map((line) => html(/error|^Cure/i.test(line) ? "b" : "span", `${line}\n`))),
    failure.sources.length > 0 && html("div.sources", failure.sources.map(({place, text}) =>
      html("div.row", html("span.gutter", placeName(place)), html("pre", text)))),
    failure.details && fold("all-messages", "All that the compiler says", () => html("pre.message", failure.details)));
}

function sweepFigure({kernel, table, svg: chart}, number) {
  // The library draws this chart, and has escaped the names in it.
  const drawing = chart && new DOMParser().parseFromString(chart, "image/svg+xml").documentElement;
  if (!drawing) return html("pre", table);
  return html("figure.sweep", drawing, fold(`trials-${number}`, `All trials of ${kernel}`, () => html("pre.wide", table)));
}

function resultSections(saves, save, heatColours) {
  const colourOf = colouring(saves), hasRuns = save.runs.length > 0;
  const hasHistory = saves.length > 1 || hasRuns;
  return [
    (hasRuns || save.expectations.length > 0) && section("kernels", "Results",
      hasRuns && kernelTable(save, colourOf), save.expectations.length > 0 && expectationList(save.expectations),
      save.runs.some((run) => run.wasBusy) &&
        html("p.faint", "Other programs were taking the cores, so these times may be too long.")),
    hasHistory && html("div.pair",
      hasRuns && section("roofline", "Roofline", roofline(save, saves.slice(0, saves.indexOf(save)), colourOf)),
      section("history", "History", historyChart(saves, colourOf),
              fold("saves", counted(saves.length, "save"), () => historyTable(saves)))),
    save.pictures.length > 0 && section("pictures", "Pictures",
      html("div.gallery", save.pictures.map((shown, number) => picture(shown, heatColours, number)))),
    hasRuns && section("details", "Loops and code", kernelDetails(save, colourOf)),
    save.sweeps.length > 0 && section("tuning", "Tuning", save.sweeps.map(sweepFigure)),
  ];
}

function showPage({file, saves, onShow, heatColours}) {
  const latest = saves.at(-1), shown = saves.find((save) => save.number === onShow);
  const hasResults = (save) => [save.runs, save.expectations, save.pictures, save.sweeps].some((list) => list.length > 0);
  document.title = `${statuses[latest.status].tone === "good" ? "✓" : "✗"} ${file}`;
  document.body.append(pageHeader(file, latest), html("main",
    latest.failure && failureSection(latest),
    shown !== latest && html("p.stale", `The results below are those of save ${shown.number}.`),
    resultSections(saves, shown, heatColours),
    latest.printed && section("printed", "Printed", html("pre.wide", latest.printed)),
    !hasResults(shown) && !latest.failure &&
      html("p.faint", "What lab.run, lab.compare, lab.expect, lab.show and lab.tune find will appear here.")));
}

const data = JSON.parse(document.getElementById("data").textContent);
try {
  showPage(data);
} finally {
  followSaves(data);
}

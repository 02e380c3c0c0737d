// Reloading at each save, and keeping the reader's place.
//
// A page from file:// may not read files, but may run a script that lies beside it. The lab writes that script
// after the page, and it calls `noticeEdition`.

const viewKey = `sublet-lab ${location.pathname}`;

/** It outlasts a reload, also where a browser gives local files no storage. */
const recall = () => history.state?.[viewKey] ?? {folds: {}, panes: {}};
const remember = (more) => history.replaceState({[viewKey]: {...recall(), ...more}}, "");

function rememberView() {
  // What this save lacks is kept for a later one that has it again.
  const {folds, panes} = recall();
  for (const each of document.querySelectorAll("details")) folds[each.id] = each.open;
  for (const each of document.querySelectorAll("details[open] .pane")) panes[each.id] = [each.scrollLeft, each.scrollTop];
  // The place is kept by a part in view, since those above it may grow.
  const anchor = [...document.querySelectorAll("main section:not(#failure), main details")]
      .findLast((each) => each.getBoundingClientRect().top <= innerHeight / 2);
  remember({folds, panes, top: scrollY, anchor: scrollY > 0 && anchor?.id, offset: anchor?.getBoundingClientRect().top});
}

function restoreView() {
  const {folds, panes, top, anchor, offset} = recall();
  for (const each of document.querySelectorAll("details")) {
    each.open = folds[each.id] ?? each.open;
    if (each.open) each.populate();
  }
  for (const [id, position] of Object.entries(panes)) document.getElementById(id)?.scrollTo(...position);
  const node = anchor && document.getElementById(anchor);
  scrollTo(0, node ? scrollY + node.getBoundingClientRect().top - offset : top ?? 0);
}

function followSaves({notice, edition}) {
  history.scrollRestoration = "manual";
  restoreView();
  addEventListener("beforeunload", rememberView);

  window.noticeEdition = (latest) => {
    // One try for each edition: a copy of an old page must not reload for ever.
    if (latest <= Math.max(edition, recall().tried ?? 0)) return;
    remember({tried: latest});
    rememberView();
    location.reload();
  };
  const ask = () => {
    const script = html("script", {src: `${encodeURIComponent(notice)}?${Date.now()}`});
    script.onload = script.onerror = (event) => {
      script.remove();
      setTimeout(ask, event.type === "load" ? 150 : 2000);
    };
    document.head.append(script);
  };
  setTimeout(ask, 150);
}

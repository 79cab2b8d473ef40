// The Review panel: its tabs, and what ties the grid, the reviewer and the store together.

const TABS = ["Queues", "Errors", "History"];
const NO_RUNS = [];
/** The grid and the counts follow once decisions have paused for this long. */
const REFRESH_MS = 200;

function Panel() {
  const dataset = recoil.useRecoilValue(fos.datasetName);
  const theme = recoil.useRecoilValue(fos.theme);
  const isCurrent = page.use().dataset === dataset;
  useEffect(() => {
    if (isCurrent) return;
    outbox.set({ made: [] });
    page.set({ dataset, overview: null, notice: null, changed: [] });
  }, [dataset]);
  useEffect(() => closeReviewer, [dataset]);
  useEffect(() => {
    document.body.classList.add("wb-is-open");
    return () => document.body.classList.remove("wb-is-open");
  }, []);
  return h("div.root.panel", { "data-theme": theme }, isCurrent && h(Contents, { key: dataset }));
}

function Contents() {
  const shown = useGrid();
  const { subject } = shown;
  const refreshers = useRefreshers(shown);
  const { overview } = page.use();
  const { error } = useAnswer(loadOverview, [], refreshers);
  const runs = useRuns(overview?.runs ?? NO_RUNS, shown);
  const [tab, setTab] = useState(subject?.run ? "Errors" : "Queues");
  useEffect(() => {
    if (subject?.run || subject?.queue) setTab(subject.run ? "Errors" : "Queues");
  }, [subject?.run, subject?.queue]);
  const { review, reviewer } = useReviewer(shown, runs, Boolean(overview));
  if (!overview) return h(Waiting, { error });

  const tabButton = (name) =>
    h(
      "button",
      { key: name, role: "tab", "aria-selected": name === tab, onClick: () => setTab(name) },
      name,
    );
  return h(
    Fragment,
    null,
    h("nav", { role: "tablist" }, TABS.map(tabButton), h("span.gap"), h(SaveState)),
    h(
      "div.tab",
      { role: "tabpanel" },
      tab === "Queues" && h(Queues, { queues: overview.queues, subject }),
      tab === "Errors" && h(Errors, { runs: overview.runs, shown: runs, subject, refreshers }),
      tab === "History" && h(History, { refreshers }),
    ),
    h(Actions, {
      shown,
      runs,
      refreshers,
      review,
      isBrief: tab === "Errors" && Boolean(subject?.run ?? shown.isWhole),
    }),
    reviewer,
  );
}

async function loadOverview() {
  const { dataset } = page.get();
  const overview = await ask("overview");
  if (page.get().dataset !== dataset) return;
  page.set({ overview });
  announce(overview.changed);
}

/**
 * Values that change when the dataset may have: after decisions, after an edit in FiftyOne, and on
 * coming back from a terminal. Nothing is drawn again under somebody who is ticking or reviewing.
 */
function useRefreshers({ reloads, selected }) {
  const { changed } = page.use();
  const isBusy = Boolean(sitting.use().ids) || selected.length > 0;
  const [returns, setReturns] = useState(0);
  useEffect(() => {
    if (isBusy || !changed.length) return;
    const timer = setTimeout(() => {
      page.set({ changed: [] });
      redraw([...new Set(changed)]).catch(complain);
    }, REFRESH_MS);
    return () => clearTimeout(timer);
  }, [changed, isBusy]);
  useEffect(() => {
    const onFocus = () => setReturns((count) => count + 1);
    window.addEventListener("focus", onFocus);
    return () => window.removeEventListener("focus", onFocus);
  }, []);
  return [reloads, returns];
}

/** `review` opens the reviewer on the grid's photos. So does a click on one of them. */
function useReviewer({ subject, ids, isWhole }, runs, isReady) {
  const opened = recoil.useRecoilValue(fos.nullableModalSampleId);
  const closeViewer = fos.useClearModal();
  const { ids: reviewed, at } = sitting.use();
  const hasLeft = useRef(false);

  async function review({ first, isExplaining } = {}) {
    const selected = first ? [] : grid.selection();
    const all = selected.length ? selected : ids;
    if (!all?.length) return;
    const queue = selected.length ? undefined : subject?.queue;
    const asked = queue ? (await ask("offers", { ids: all, queue }).catch(complain))?.ids : all;
    if (!asked) return;
    const title = selected.length
      ? "Your selection"
      : (subject?.says.replace(/\.$/, "") ?? (isWhole ? "All items" : "Your view"));
    const named = runs.isOnShow || isExplaining ? [runs.run, runs.rival].filter(Boolean) : [];
    openReviewer({
      ids: all,
      asked,
      first: first ?? asked[0] ?? all[0],
      title,
      runs: named,
      isExplaining,
    });
  }

  // FiftyOne's own viewer opens underneath, and V uncovers it.
  useEffect(() => {
    if (!opened) hasLeft.current = false;
    else if (isReady && ids && !hasLeft.current && !reviewed) review({ first: opened });
  }, [opened, isReady, Boolean(ids)]);

  const onClose = () => {
    closeReviewer();
    if (opened) closeViewer();
  };
  const onViewer = () => {
    hasLeft.current = true;
    closeReviewer();
  };
  const isOnOpened = opened && reviewed?.[at] === opened;
  return {
    review,
    reviewer: reviewed && h(Reviewer, { onClose, onViewer: isOnOpened && onViewer }),
  };
}

document.head.append(Object.assign(document.createElement("style"), { textContent: STYLE }));
fop.registerComponent({
  name: "wastebench_review",
  label: "Review",
  component: Panel,
  type: fop.PluginComponentType.Panel,
  activator: ({ dataset }) => Boolean(dataset?.info?.wastebench),
  panelOptions: { surfaces: "grid" },
});

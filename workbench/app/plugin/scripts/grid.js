// FiftyOne's grid: what it shows, and how its pictures are redrawn where they are.

/** The App's setters, which only a mounted component can reach. `useGrid` fills them in. */
const grid = {};

/** The `Subject` that views.py put on a view, or null for a view of somebody's own. */
function subjectOf(stages) {
  try {
    const told = JSON.parse(Object.fromEntries(stages.at(-1).kwargs).filter.$comment);
    return told.stages === stages.length ? told.wastebench : null;
  } catch {
    return null;
  }
}

let latestShow = 0;

/** Put the view of one of showing.py's requests in the grid. */
async function show(request, given) {
  const turn = ++latestShow;
  try {
    const { stages, photos } = await ask(request, given);
    if (turn !== latestShow) return;
    page.set({ notice: null, first: photos && { says: subjectOf(stages).says, photos } });
    grid.clearSelection();
    grid.setView(stages);
  } catch (error) {
    complain(error);
  }
}

/**
 * Show some items' new labels. The grid is drawn again from the pages that it has, with only those
 * samples replaced, so no picture moves, even one that a filter would now leave out.
 */
async function redraw(changed) {
  const held = fos.getCurrentEnvironment().getStore().getSource();
  const ids = changed.filter((id) => held.has(id));
  const samples = ids.length ? await ask("samples", { ids, queue: grid.subject?.queue }) : [];
  grid.updateSamples(samples.map((sample) => [sample._id, sample]));
  grid.drawAgain();
}

/** The grid's subject, its selection, and its items' ids under the view and the filters. */
function useGrid() {
  const { dataset } = page.use();
  const view = recoil.useRecoilValue(fos.view);
  const filters = recoil.useRecoilValue(fos.filters);
  const extended = recoil.useRecoilValue(fos.extendedStages);
  const [reloads, setReloads] = recoil.useRecoilState(fos.refresher);
  const [selection, setSelection] = recoil.useRecoilState(fos.selectedSamples);
  const resetObjects = recoil.useResetRecoilState(fos.selectedSampleObjects);
  const subject = useMemo(() => subjectOf(view), [view]);
  const selected = useMemo(() => [...selection.keys()], [selection]);
  Object.assign(grid, {
    subject,
    setView: fos.useSetView(),
    updateSamples: fos.useUpdateSamples(),
    // From Recoil itself, because a tick can come before React has drawn it.
    selection: recoil.useRecoilCallback(({ snapshot }) => () => [
      ...snapshot.getLoadable(fos.selectedSamples).contents.keys(),
    ]),
    drawAgain: () => setReloads((count) => count + 1),
    clearSelection() {
      if (!grid.selection().length) return;
      setSelection(new Map());
      resetObjects();
    },
  });

  const isNarrowed = Object.values({ ...filters, ...extended }).some(Boolean);
  const loadIds = () =>
    (subject && !isNarrowed && listedIds(view)) || ask("ids", {}, { view, filters, extended });
  const { answer: ids } = useAnswer(loadIds, [dataset, view, filters, extended], [reloads]);
  useEffect(() => {
    if (page.get().first?.says !== subject?.says) page.set({ first: null });
  }, [subject]);
  return { view, subject, selected, ids, isNarrowed, reloads, isWhole: !view.length };
}

function listedIds(view) {
  return Object.fromEntries(view[0].kwargs).sample_ids;
}

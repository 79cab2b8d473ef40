// The one run on screen, and perhaps its rival. It follows the view, the picker and the sidebar's
// ticks, whichever spoke last, and the grid writes no other run's answers on its pictures.

function useRuns(runs, { view, subject }) {
  const [active, setFields] = recoil.useRecoilState(fos.activeFields({ modal: false }));
  // Fields that are turned on from here must not be taken for somebody's tick.
  const setHere = useRef([]);
  const setActive = (fields) => setFields((setHere.current = fields));
  const paths = recoil.useRecoilValue(fos.fieldPaths({}));
  const reload = fos.useRefresh();
  const [choice, setChoice] = useState({});
  const named = (name) => runs.find((run) => run.name === name);
  const ticked = runs.filter((run) => active.includes(run.field));
  const ofView = useMemo(
    () => (subject ? subject.run : runNamedIn(view, runs)?.name),
    [view, runs],
  );
  const run = named(choice.run) ?? named(ofView) ?? ticked[0] ?? runs.at(-1);
  const rival = named(choice.rival);

  function putOnScreen(first, second) {
    setChoice({ run: first, rival: second });
    const ours = new Set(runs.flatMap((one) => one.fields));
    const fields = [...named(first).fields, named(second)?.field].filter(Boolean);
    setActive([...fields, ...active.filter((path) => !ours.has(path))]);
  }

  function choose(first, second) {
    putOnScreen(first, second);
    // A run that was trained since the page loaded has fields that the page does not know.
    if ([first, second].some((name) => name && !paths.includes(named(name).field))) reload();
    if (!ofView) return;
    const { everything = false, pairs } = subject ?? {};
    if (second) show("disagreements", { run: first, rival: second, everything });
    else show("cells", { run: first, pairs: pairs ?? [], everything });
  }

  function followView() {
    if (subject) setActive(subject.fields);
    if (subject?.run) setChoice({ run: subject.run, rival: subject.rival });
    else if (ofView) putOnScreen(ofView);
  }
  useEffect(followView, [JSON.stringify(subject), ofView]);

  // Tags show the decisions, and a dataset's own settings cannot turn them on.
  useEffect(() => setFields((was) => [...new Set(["tags", ...was])]), []);

  const wasActive = useRef(active);
  useEffect(() => {
    const before = wasActive.current;
    wasActive.current = active;
    const added = active.filter((path) => ![...before, ...setHere.current].includes(path));
    const fresh = ticked.find((one) => added.includes(one.field) && one !== run && one !== rival);
    const isTick = added.length === 1 && active.length === before.length + 1;
    if (isTick) fresh && choose(fresh.name);
    // Otherwise a reload, or another panel, has set the fields. Ours go by the view, if it says.
    else if (subject ? added.some((path) => !subject.fields.includes(path)) : ofView && fresh) {
      followView();
    } else if (fresh && !subject) putOnScreen(fresh.name);
  }, [active]);

  return { run: run?.name, rival: rival?.name, choose, isOnShow: ticked.length > 0 };
}

/** The run whose fields a view of somebody's own asks about, as Model Evaluation's views do. */
function runNamedIn(view, runs) {
  const words = new Set(JSON.stringify(view).match(/\w+/g));
  const found = runs.filter((run) => words.has(run.field) || words.has(run.evaluation));
  return found.length === 1 ? found[0] : undefined;
}

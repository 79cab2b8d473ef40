// Past decisions with their photos, newest first. Any of them can be taken back.

const HISTORY_PAGE = 30;

function History({ refreshers }) {
  const [batches, setBatches] = useState(HISTORY_PAGE);
  const [opened, setOpened] = useState({});
  const load = () => ask("history", { batches, opened });
  const { answer: log, error } = useAnswer(load, [], [batches, opened, ...refreshers]);
  if (!log) return h(Waiting, { error });
  if (!log.count) return h("p.waiting", null, "No decision has been made yet.");

  const batch = (one) => {
    const more = () => setOpened({ ...opened, [one.time]: one.entries.length + HISTORY_PAGE });
    return h(Batch, { key: one.time, batch: one, onMore: more });
  };
  return h(
    "div.history",
    null,
    log.batches.map(batch),
    log.hasMore && h(Action, { onClick: () => setBatches(batches + HISTORY_PAGE) }, "Show older"),
  );
}

function Batch({ batch: { time, count, madeIn, entries }, onMore }) {
  const date = new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  const when = { review: date, FiftyOne: `${date}, edited in FiftyOne` }[madeIn] ?? madeIn;
  const entry = (one, at) =>
    h(
      "div.entry",
      { key: at, "data-decided": one.id },
      h(Picture, { photo: one, loading: "lazy" }),
      h(
        "div",
        null,
        h("p", null, h(Decided, { entry: one })),
        h("p.name", { title: one.name }, one.name),
        h(
          "small",
          null,
          one.lapsed ? "Lapsed: the file shows another picture now" : count === 1 && when,
        ),
      ),
      h(Action, { kind: "quiet", onClick: () => takeBack(time, [one.id]) }, "Take back"),
    );
  if (count === 1) return entry(entries[0]);
  return h(
    "section.batch",
    null,
    h(
      "header",
      null,
      h("div", null, h("b", null, `${counted(count, "decision")} at once`), h("small", null, when)),
      h(Action, { kind: "quiet", onClick: () => takeBack(time) }, `Take back all ${number(count)}`),
    ),
    entries.map(entry),
    count > entries.length &&
      h(Action, { kind: "quiet", onClick: onMore }, `Show more of these ${number(count)}`),
  );
}

function Decided({ entry: { decision, from, to } }) {
  const words = { keep: "Kept as", "set-aside": "Set aside", forget: "Forgot decisions:" };
  if (words[decision]) return h(Fragment, null, `${words[decision]} `, h(Label, { name: to }));
  return h(
    Fragment,
    null,
    decision === "accept" ? "Accepted " : "Relabelled ",
    h("s", null, from ?? "no label"),
    " → ",
    h(Label, { name: to }),
  );
}

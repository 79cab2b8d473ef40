// The confusion matrix. Rows are true classes and columns are answers, both grouped by bin.

/** With more classes than this, the matrix can be narrowed to a bin or by a search. */
const FEW_CLASSES = 12;
/** Up to this many have room for level headings. */
const ROOMY_CLASSES = 6;
const NO_BIN = "no bin";

const binOf = (one) => one.bin ?? NO_BIN;

/** From a list of [truth, answer, count] to a function of a truth and an answer. */
function lookup(cells) {
  const rows = new Map();
  for (const [truth, answer, count] of cells) {
    rows.set(truth, (rows.get(truth) ?? new Map()).set(answer, count));
  }
  return (truth, answer) => rows.get(truth)?.get(answer) ?? 0;
}

/** Runs of classes that share a bin, as [bin, classes]. */
function byBin(classes) {
  const bins = [...new Set(classes.map(binOf))];
  return bins.map((bin) => [bin, classes.filter((one) => binOf(one) === bin)]);
}

/** The matrix in the panel, which can also fill the window until a cell is chosen. */
function Matrix(props) {
  const [isEnlarged, setEnlarged] = useState(false);
  const shrink = () => setEnlarged(false);
  const onCell = (...cell) => {
    shrink();
    props.onCell(...cell);
  };
  return h(
    Fragment,
    null,
    h(NarrowedMatrix, props, h("button.pill", { onClick: () => setEnlarged(true) }, "Enlarge")),
    isEnlarged && h(EnlargedMatrix, { ...props, onCell, onClose: shrink }),
  );
}

function EnlargedMatrix({ onClose, ...props }) {
  useKeys((key) => {
    if (key === "escape") onClose();
    return key === "escape";
  });
  return h(
    Layer,
    { className: "enlarged", "aria-label": "Confusion matrix" },
    h(
      NarrowedMatrix,
      props,
      h("span.gap"),
      h("span", null, "Run ", h(RunChip, { run: props.figures.run })),
      h(Action, { hotkey: "Esc", kind: "quiet", onClick: onClose }, "Close"),
    ),
  );
}

function NarrowedMatrix({ figures, everything, pairs, onCell, children }) {
  const [bin, setBin] = useState(null);
  const [search, setSearch] = useState("");
  const { classes } = figures;
  const isLarge = classes.length > FEW_CLASSES;
  const size = isLarge ? "large" : classes.length > ROOMY_CLASSES ? "medium" : "roomy";
  const bins = byBin(classes).map(([name]) => name);
  const binButton = (name) =>
    h(
      "button.pill",
      { key: name, "aria-pressed": bin === name, onClick: () => setBin(name) },
      name ?? "All bins",
    );
  const table = useMemo(() => {
    const [tested, others] = [figures.tested, everything ? figures.others : []].map(lookup);
    const matches = (one) => folded(one.name).includes(folded(search));
    const rows = classes.filter((one) => (!bin || binOf(one) === bin) && matches(one));
    // A narrowed matrix keeps every column that its rows have a count in.
    const isUsed = ({ name }) =>
      rows.some((row) => tested(row.name, name) + others(row.name, name));
    const columns = classes.filter((one) => rows.includes(one) || isUsed(one));
    const most = Math.max(1, ...figures.tested.map(([a, b, count]) => (a === b ? 0 : count)));
    return { rows, columns, tested, others, most, hasBins: bins.length > 1 };
  }, [figures, everything, bin, search]);

  return h(
    Fragment,
    null,
    isLarge &&
      h(
        "div.narrowing",
        null,
        bins.length > 1 && [null, ...bins].map(binButton),
        h("input", {
          placeholder: "Find a class",
          value: search,
          onChange: (event) => setSearch(event.target.value),
        }),
        children,
      ),
    table.rows.length
      ? h(MatrixTable, { table, pairs, onCell, size })
      : h("p.waiting", null, "No class matches."),
  );
}

function MatrixTable({ table, pairs, onCell, size }) {
  const { rows, columns, hasBins } = table;
  const latest = useRef();
  latest.current = onCell;
  const onClick = ({ target }) => {
    const cell = target.closest("button")?.dataset;
    if (cell) latest.current(cell.truth, cell.answer);
  };
  const binHeading = ([bin, members]) =>
    h("th.bin", { key: bin, colSpan: members.length, title: bin }, h("span", null, bin));
  const heading = ({ name }) =>
    h("th", { key: name, scope: "col", title: name }, h("span", null, name));
  const body = ([bin, members]) =>
    h(
      "tbody",
      { key: bin },
      hasBins && h("tr", null, h("th.bin", { colSpan: columns.length + 1 }, h("span", null, bin))),
      members.map(({ name }) => {
        const chosen = pairs.find(([truth]) => truth === name)?.[1];
        return h(MatrixRow, { key: name, truth: name, table, chosen });
      }),
    );
  return h(
    `div.matrix.${size}`,
    { onClick },
    h(
      "table",
      { "aria-label": "Confusion matrix" },
      h(
        "thead",
        null,
        hasBins && h("tr", null, h("td"), byBin(columns).map(binHeading)),
        h("tr", null, h("td", null, "Answer →", h("br"), "Label ↓"), columns.map(heading)),
      ),
      byBin(rows).map(body),
    ),
  );
}

// Memoised, so that a click among 4,900 cells draws only the rows whose choice changes.
const MatrixRow = React.memo(({ truth, table: { columns, tested, others, most }, chosen }) => {
  const cell = ({ name: answer }) => {
    const [count, more] = [tested(truth, answer), others(truth, answer)];
    const isRight = truth === answer;
    if (!count && !more) return h(isRight ? "td.diagonal" : "td", { key: answer });
    const what = isRight ? `${truth} rightly named` : `${truth} taken for ${answer}`;
    const rest = more ? `, and ${number(more)} not in the figures` : "";
    const strength = count && 0.3 + 0.7 * Math.sqrt(count / most);
    return h(
      "td",
      { key: answer },
      h(
        isRight ? "button.right" : `button.wrong${strength > 0.7 ? ".strong" : ""}`,
        {
          "data-truth": truth,
          "data-answer": answer,
          "aria-pressed": chosen === answer,
          title: `${what}: ${counted(count, "test item")}${rest}`,
          style: isRight ? undefined : { "--strength": strength },
        },
        count > 0 && h("b", null, count),
        more > 0 && h("small", null, `+${more}`),
      ),
    );
  };
  return h("tr", null, h("th", { scope: "row", title: truth }, truth), columns.map(cell));
});

// The list of classes, with search. A name that differs only in case or spacing is the old class.

function ClassPicker({ title, onPick, onClose }) {
  const { overview } = page.use();
  const { made } = outbox.use();
  const [typed, setTyped] = useState("");
  const [place, setPlace] = useState(0);
  const options = classOptions(overview.classes, made, typed);
  const at = Math.min(place, options.length - 1);

  function onKeyDown(event) {
    event.stopPropagation();
    // Enter and the arrows belong to an input method while it composes a Chinese name.
    if (event.nativeEvent.isComposing) return;
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) setPlace((at + step + options.length) % options.length || 0);
    else if (event.key === "Enter" && options[at]) onPick(options[at].name);
    else if (event.key === "Escape") onClose();
    else if (event.key !== "Tab") return;
    event.preventDefault();
  }

  const option = ({ name, bin, isNew }, index) =>
    h(
      "li",
      {
        key: name,
        role: "option",
        "aria-selected": index === at,
        ref: (element) => index === at && element?.scrollIntoView({ block: "nearest" }),
        onClick: () => onPick(name),
      },
      h("span", null, name),
      h("small", null, isNew ? "new class" : bin),
    );

  return h(
    Layer,
    { className: "picking", "aria-label": title, onClick: onClose },
    h(
      "div.picker",
      // A click must not take the keys from the search box.
      { onClick: (event) => event.stopPropagation(), onMouseDown: keepFocus },
      h("h2", null, title),
      h("input", {
        autoFocus: true,
        placeholder: "Search the classes, or type a new one",
        value: typed,
        onKeyDown,
        onChange(event) {
          setTyped(event.target.value);
          setPlace(0);
        },
      }),
      h("ul", { role: "listbox" }, options.map(option)),
      h("p.hint", null, "↑ ↓ to choose, Enter to relabel, Esc to go back"),
    ),
  );
}

function keepFocus(event) {
  if (event.target.tagName !== "INPUT") event.preventDefault();
}

/** The classes that match, best first, and last the typed name if it is no class yet. */
function classOptions(stored, made, typed) {
  const fresh = made.filter((step) => step.label).map((step) => ({ name: step.label }));
  const classes = new Map([...fresh, ...stored].map((one) => [folded(one.name), one]));
  const wanted = folded(typed);
  const rank = (name) => [name === wanted, name.startsWith(wanted), true].indexOf(true);
  const matches = [...classes.keys()]
    .filter((name) => name.includes(wanted))
    .sort((first, second) => rank(first) - rank(second))
    .map((name) => classes.get(name));
  const isNew = wanted && !classes.has(wanted);
  return isNew ? [...matches, { name: typed.trim().replace(/\s+/g, " "), isNew }] : matches;
}

// Going through photos one by one: the place, the cards that are fetched ahead, and the keys.

const CARDS_AHEAD = 80;
const PHOTOS_AHEAD = 4;

const sitting = createStore({
  /** The photos, in order; null while the reviewer is closed. */
  ids: null,
  /** Those that are asked about. The others are there for comparison. */
  asked: null,
  /** The place in `ids`. One past the last is the end. */
  at: 0,
  title: "",
  /** The names of those whose answers are shown. */
  runs: [],
  cards: {},
  /** The decisions that were made before this sitting. */
  earlier: null,
  /** The classes, if each can have a number key. A new class must not move the others' keys. */
  numbered: null,
  isExplaining: false,
  isPicking: false,
});
/** By item, the last request for its card. The answer to an earlier one is out of date. */
const requested = new Map();
const preloaded = new Map();

/** Open the reviewer on {ids, title, runs}, at the photo `first` or the first of `asked`. */
function openReviewer({ ids, asked = ids, first = asked[0], title, runs, isExplaining = false }) {
  const all = ids.includes(first) ? ids : [first, ...ids];
  page.set({ notice: null });
  closeReviewer();
  const earlier = new Set(outbox.get().made);
  const { classes } = page.get().overview;
  const numbered = classes.length <= 9 ? classes.map((one) => one.name) : null;
  sitting.set({ ids: all, asked: new Set(asked), title, runs, earlier, numbered, isExplaining });
  goTo(all.indexOf(first));
}

function closeReviewer() {
  sitting.reset();
  requested.clear();
  preloaded.clear();
}

function goTo(place) {
  const { ids } = sitting.get();
  const at = Math.max(0, Math.min(place, ids.length));
  sitting.set({ at, isPicking: false });
  const isShort = ids.slice(at, at + CARDS_AHEAD / 2).some((id) => !requested.has(id));
  if (isShort) fetchAhead(ids, at);
  preload();
}

/** In growing lots, so that the next photos do not wait for the far ones. */
async function fetchAhead(ids, at) {
  for (const count of [PHOTOS_AHEAD, CARDS_AHEAD / 4, CARDS_AHEAD]) {
    await fetchCards(ids.slice(Math.max(0, at - 1), at + count));
  }
}

async function fetchCards(wanted) {
  const { ids, runs } = sitting.get();
  const missing = wanted.filter((id) => !requested.has(id));
  if (!ids || !missing.length) return;
  missing.forEach((id) => requested.set(id, missing));
  try {
    const fetched = await ask("cards", { ids: missing, runs });
    const current = missing.filter((id) => requested.get(id) === missing);
    setCards(current.map((id) => [id, fetched.find((card) => card.id === id) ?? null]));
  } catch (error) {
    missing.forEach((id) => requested.delete(id));
    complain(error);
  }
}

function setCards(entries) {
  if (!sitting.get().ids) return;
  sitting.set({ cards: { ...sitting.get().cards, ...Object.fromEntries(entries) } });
  preload();
}

changeListeners.add((changed) => {
  // The card of a photo with a step under way is fetched when that step is stored.
  const underWay = new Set(outbox.get().unsaved.map((step) => step.photo?.id));
  const stale = new Set(changed.filter((id) => !underWay.has(id) && requested.delete(id)));
  // Those further back are fetched if the reviewer returns to them.
  const { ids, at } = sitting.get();
  fetchCards((ids ?? []).slice(Math.max(0, at - 1)).filter((id) => stale.has(id)));
});

/** Have the browser fetch and decode the next photos, and let go of the others. */
function preload() {
  const { ids, at, cards, asked } = sitting.get();
  const coming = ids.slice(at, at + CARDS_AHEAD).filter((id) => asked.has(id));
  const paths = new Set(
    coming
      .slice(0, PHOTOS_AHEAD + 1)
      .map((id) => cards[id])
      .filter(Boolean)
      .flatMap((card) => [card, ...card.compared.flatMap((part) => part.photos)])
      .flatMap((photo) => [photo.path, photo.whole].filter(Boolean)),
  );
  for (const path of preloaded.keys()) if (!paths.has(path)) preloaded.delete(path);
  for (const path of paths) {
    if (preloaded.has(path)) continue;
    const image = Object.assign(new Image(), { src: fos.getSampleSrc(path) });
    image.decode().catch(() => {});
    preloaded.set(path, image);
  }
}

/** The decisions of this sitting that still stand. */
const stepsOfSitting = () => outbox.get().made.filter((step) => !sitting.get().earlier.has(step));
const dealtWith = () =>
  new Set(stepsOfSitting().flatMap((step) => [...step.items, ...(step.settles ?? [])]));

/** The card of the photo that is on screen. Until its picture is there, there is none. */
function cardOnScreen() {
  const { ids, at, cards } = sitting.get();
  const picture = document.querySelector(".wb-reviewer [data-item]");
  const isThere = picture?.dataset.item === ids[at] && (picture?.complete ?? true);
  return isThere ? cards[ids[at]] : null;
}

function decideOnScreen(decision, label) {
  const card = cardOnScreen();
  if (!card?.offers.includes(decision)) return;
  if (decision === "relabel" && !label) return sitting.set({ isPicking: true });
  decide({ decision, label, items: [card.id], photo: card, settles: card.settles[decision] });
  const { ids, at, asked } = sitting.get();
  const done = dealtWith();
  const next = ids.findIndex((id, place) => place > at && asked.has(id) && !done.has(id));
  goTo(next < 0 ? ids.length : next);
}

function undoOnScreen() {
  const step = undoLast();
  const place = sitting.get().ids.indexOf(step?.photo?.id);
  if (place >= 0) {
    // Its card is as it was, so the next key need not wait for the store.
    requested.set(step.photo.id, null);
    setCards([[step.photo.id, step.photo]]);
    goTo(place);
  }
  if (step?.photo) tell(`Undone: ${inWords(step, step.photo.name)}.`);
}

/** The classes on the number keys: always the same if all fit, or else the card's likeliest. */
function numberedClasses(card) {
  return sitting.get().numbered ?? card.likely;
}

function onReviewerKey(key, event, close) {
  const { at, runs, isExplaining, isPicking } = sitting.get();
  if (isPicking || ["tab", "enter", " "].includes(key) || /^f\d+$/.test(key)) return false;
  if (key === "arrowright" || key === "arrowleft") goTo(at + (key === "arrowright" ? 1 : -1));
  // A key that is held down must not run through the queue.
  else if (event.repeat) return true;
  else if (key === "escape") close();
  else if (key === "z") undoOnScreen();
  else if (key === "e" && runs.length) sitting.set({ isExplaining: !isExplaining });
  else if (decisionOfKey(key)) decideOnScreen(decisionOfKey(key));
  else if (/^[1-9]$/.test(key) && cardOnScreen()) {
    const label = numberedClasses(cardOnScreen())[key - 1];
    if (label) decideOnScreen("relabel", label);
  }
  return true;
}

const { classes, cells } = JSON.parse(document.getElementById("galleries").textContent);
const panel = document.getElementById("cell");
const buttons = [...document.querySelectorAll("#matrix button")];

// Names are only ever set as text, so none can become markup.
function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function figure(photo) {
  const image = element("img");
  image.alt = photo.caption;
  if (photo.source) image.src = photo.source;
  return element("figure", image, element("figcaption", photo.detail, element("small", photo.caption)));
}

function show(button) {
  const [truth, predicted] = button.dataset.cell.split("-").map((index) => classes[index]);
  const photos = cells[button.dataset.cell] ?? [];
  const count = Number(button.textContent);
  const right = truth === predicted;
  const amount = photos.length < count ? `${photos.length} of ${count}` : count;
  const order = count > 1 ? `photos, ${right ? "least sure" : "surest"} first` : "photo";
  const title = right ? `${truth}, rightly named` : `${truth} taken for ${predicted}`;
  panel.querySelector("h3").replaceChildren(title, element("small", `${amount} ${order}`));
  panel.querySelector(".photos").replaceChildren(...photos.map(figure));
  for (const other of buttons) other.setAttribute("aria-pressed", other === button);
}

for (const button of buttons) {
  button.addEventListener("click", () => {
    show(button);
    panel.scrollIntoView({ block: "nearest" });
  });
}
const mistakes = buttons.filter((button) => button.classList.contains("wrong"));
show(mistakes.sort((a, b) => b.textContent - a.textContent)[0] ?? buttons[0]);

const section = document.getElementById("influence");
const nodes = section.querySelectorAll(".node");
let held = null;

function show(chosen) {
  const near = new Set([chosen]);
  section.classList.toggle("chosen", chosen !== null);
  for (const edge of section.querySelectorAll("[data-source]")) {
    const { source, target } = edge.dataset;
    edge.classList.toggle("out", source === chosen);
    edge.classList.toggle("in", target === chosen);
    if (source === chosen || target === chosen) near.add(source).add(target);
  }
  for (const node of nodes) node.classList.toggle("near", near.has(node.dataset.node));
}

for (const node of nodes) {
  const own = node.dataset.node;
  node.onmouseenter = node.onfocus = () => show(own);
  node.onmouseleave = node.onblur = () => show(held);
  node.onclick = () => show((held = held === own ? null : own));
}

// Shows values under the pointer, or under the arrow keys. The page reads the same without it.
"use strict";
const tip = document.getElementById("tip");
const ring = document.getElementById("ring");

function show(text, x, y, isPoint) {
  tip.textContent = text;
  tip.hidden = false;
  ring.hidden = !isPoint;
  const above = y - tip.offsetHeight - 14;
  const rightmost = document.documentElement.clientWidth - tip.offsetWidth - 4;
  tip.style.left = `${Math.max(4, Math.min(x - tip.offsetWidth / 2, rightmost))}px`;
  tip.style.top = `${above < 4 ? y + 14 : above}px`;
  ring.style.left = `${x}px`;
  ring.style.top = `${y}px`;
}

function hide() {
  tip.hidden = ring.hidden = true;
}

function follow(element, point) {
  element.addEventListener("pointermove", point);
  element.addEventListener("pointerdown", point);
  // A finger leaves as soon as it has tapped.
  element.addEventListener("pointerleave", (event) => event.pointerType === "touch" || hide());
}

for (const segment of document.querySelectorAll("[data-tip]")) {
  follow(segment, (event) => show(segment.dataset.tip, event.clientX, event.clientY, false));
}

for (const chart of document.querySelectorAll(".chart")) {
  const tips = JSON.parse(chart.dataset.tips);
  let current = -1;

  // Where each tip's point is on the screen, in whichever drawing is shown.
  const places = () => {
    const drawing = [...chart.children].find((it) => it.offsetWidth > 0);
    const [left, top, right, bottom] = JSON.parse(drawing.dataset.area);
    const box = drawing.getBoundingClientRect();
    return tips.map(([x, y]) => [
      box.left + box.width * (left + x * (right - left)),
      box.top + box.height * (bottom - y * (bottom - top)),
    ]);
  };
  const select = (index, all) => {
    current = index;
    show(tips[index][2], ...all[index], true);
  };

  follow(chart, (event) => {
    const all = places();
    const distances = all.map(([x, y]) => Math.hypot(x - event.clientX, y - event.clientY));
    select(distances.indexOf(Math.min(...distances)), all);
  });
  chart.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (step) select(Math.max(0, Math.min(current + step, tips.length - 1)), places());
  });
  chart.addEventListener("blur", hide);
}
addEventListener("scroll", hide);

// Draws each <figure data-src> from the server's JSON, and does what little else needs a script.
"use strict";

const CONFIG = { responsive: true, displayModeBar: false, showSendToCloud: false, showTips: false };
const PLOTLY = document.currentScript.dataset.plotly;
let plotlyLoaded;

// Plotly is large, so only a page with a figure loads it, while the figure's data is fetched.
function loadPlotly() {
  return (plotlyLoaded ??= new Promise((onload, onerror) =>
    document.head.append(Object.assign(document.createElement("script"), { src: PLOTLY, onload, onerror })),
  ));
}

async function draw(figure) {
  const source = figure.dataset.src;
  const turn = (figure.turn = (figure.turn ?? 0) + 1);
  const drawn = await Promise.all([fetch(source), loadPlotly()])
    .then(([response]) => (response.ok ? response.json() : Promise.reject()))
    .catch(() => ({ nothing: "This chart could not be loaded. Reload the page to try again." }));
  if (turn !== figure.turn) return;
  const [plot, caption] = figure.children.length
    ? figure.children
    : ["div", "figcaption"].map((tag) => figure.appendChild(document.createElement(tag)));
  caption.textContent = drawn.nothing ?? drawn.caption ?? "";
  figure.classList.toggle("nothing", "nothing" in drawn);
  if (drawn.data) {
    for (const trace of drawn.data) trace.x ??= drawn.x ?? undefined;
    // On a touch screen, a drag must scroll the page.
    const dragmode = matchMedia("(pointer: coarse)").matches ? false : "zoom";
    // When the window is resized, Plotly forgets the layout's height and takes its container's.
    plot.style.height = drawn.layout.height ? `${drawn.layout.height}px` : "";
    const fresh = !plot.data;
    await Plotly.react(plot, drawn.data, { ...drawn.layout, dragmode, uirevision: source }, CONFIG);
    if (fresh) listen(figure, plot);
  }
  figure.dataset.drawn = turn;
}

function listen(figure, plot) {
  const why = document.getElementById("why");
  if (why && figure.dataset.chart === "section") {
    plot.on("plotly_click", ({ event }) => {
      const axis = plot._fullLayout.xaxis;
      const place = axis.p2d(event.clientX - plot.getBoundingClientRect().left - axis._offset);
      why.elements.place.value = why.dataset.axis === "chainage" ? place.toFixed(1) : Math.floor(place);
      why.requestSubmit();
    });
  }
  if (figure.dataset.chart === "grid") {
    plot.on("plotly_click", ({ points }) => location.assign(plot.data[0].meta[points[0].pointIndex[1]]));
  }
  if (figure.closest("#explorer")) {
    plot.on("plotly_relayout", (change) => {
      if ("xaxis.range[0]" in change) view(figure, change["xaxis.range[0]"], change["xaxis.range[1]"]);
    });
    plot.on("plotly_doubleclick", () => view(figure, "", ""));
  }
}

// The explorer keeps its range in the address, and fetches finer rows for it.
function view(figure, start, end) {
  const form = document.getElementById("view");
  form.reset();
  form.elements.start.value = start;
  form.elements.end.value = end;
  const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value !== ""));
  history.replaceState(null, "", `?${query}`);
  figure.dataset.src = `${figure.dataset.src.split("?")[0]}?${query}`;
  draw(figure);
}

function drawAll() {
  document.querySelectorAll("figure[data-src]").forEach(draw);
}

// New rows redraw the torque at once. Charts of the whole drive change slowly, and wait a minute.
function keepCurrent() {
  const version = () => document.getElementById("now")?.dataset.version;
  let torqueAt = version();
  let allAt = version();
  document.addEventListener("htmx:afterSettle", () => {
    if (torqueAt !== version()) document.querySelectorAll("[data-chart=torque]").forEach(draw);
    torqueAt = version();
  });
  setInterval(() => {
    if (allAt !== version()) drawAll();
    allAt = version();
  }, 60_000);
}

document.addEventListener("DOMContentLoaded", () => {
  drawAll();
  keepCurrent();
  const own = Intl.DateTimeFormat().resolvedOptions().timeZone;
  document.querySelectorAll(`[data-own-zone] [value="${own}"]`).forEach((zone) => (zone.selected = true));
});

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.dataset.sent || (form.dataset.sure && !confirm(form.dataset.sure))) event.preventDefault();
  else if (form.method === "post") form.dataset.sent = "yes";
});

// A form is sent once, however often it is clicked, until it is changed or its page is shown again.
document.addEventListener("input", ({ target }) => delete target.form?.dataset.sent);
addEventListener("pageshow", () => {
  for (const form of document.forms) delete form.dataset.sent;
});

document.addEventListener("change", ({ target }) => {
  if (target.matches("#view [name=axis]")) target.form.elements.start.value = target.form.elements.end.value = "";
});

document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-print]")) print();
});

// Lays out a `projects.documents.content.Document`.
#let report = json(bytes(sys.inputs.document))
#let logo = json(bytes(sys.inputs.logo))
#let (ink, soft, rule) = (rgb("#1d2733"), rgb("#55616e"), rgb("#d9dee4"))
#let shades = (rgb("#0072b2"), rgb("#e69f00"), rgb("#c5ccd4"))

#set document(title: report.tunnel + ": " + report.title)
#set text(font: ("Noto Sans CJK JP", "Libertinus Serif"), size: 9pt, fill: ink, lang: "en")
#show regex("\p{Han}+"): set text(lang: sys.inputs.script)
#show regex("[“”‘’·]"): set text(font: "Libertinus Serif")
#show heading: set block(above: 1.6em, below: 0.9em)
#set page(paper: "a4", margin: (x: 18mm, y: 20mm), footer: context text(7.5pt, soft, grid(
  columns: (1fr, auto),
  gutter: 1em,
  [#report.tunnel, #report.title],
  counter(page).display("1 / 1", both: true),
)))

#let figures(of) = block(breakable: of.rows.len() > 14, table(
  columns: (if of.titles.len() < 5 { 2fr } else { 1fr },) + (1fr,) * (of.titles.len() - 1),
  align: (x, _) => bottom + if of.decimals.at(x) == none { left } else { right },
  stroke: (_, y) => (bottom: 0.5pt + if y == 0 { soft } else { rule }),
  inset: (x: 4pt, y: 3.5pt),
  table.header(..of.titles.map(title => text(8pt, soft, title))),
  ..of.rows.map(row => if row.first() == "In all" { row.map(strong) } else { row }).flatten(),
))

#let bars(of) = {
  let (count, height) = (of.names.len(), 30mm)
  let totals = range(count).map(n => of.series.values().map(each => each.at(n)).sum())
  let most = calc.max(0, ..totals, ..of.plan)
  if most < 0.05 { return }
  let step = (0.05, 0.1, 0.2, 0.5, 1, 2, 3, 4, 6, 10, 20, 50, 100).find(s => s * 4.2 >= most)
  if step == none { step = calc.ceil(most / 4) }
  let most = step * calc.ceil(most / step - 0.01)
  let (width, every) = (100% / calc.max(count, 4), calc.ceil(count / 8))
  let key(shade, name, tall) = [#h(1em) #box(fill: shade, width: 7pt, height: tall) #name]
  set text(7.5pt, soft)
  block(breakable: false, sticky: true, inset: (left: 11mm, bottom: 6mm), {
    align(right, {
      for (shade, name) in shades.zip(of.series.keys()) { key(shade, name, 6pt) }
      if of.plan != () { key(ink, "Plan", 1.2pt) }
    })
    block(width: 100%, height: height, {
      for n in range(int(calc.round(most / step)) + 1) {
        let dy = -height * n * step / most
        let label = [#calc.round(n * step, digits: 2) #of.unit]
        place(bottom, dy: dy, line(length: 100%, stroke: 0.4pt + rule))
        place(bottom, dx: -15mm, dy: dy + 2.5pt, box(width: 14mm, align(right, label)))
      }
      for n in range(count) {
        let base = 0mm
        for (shade, values) in shades.zip(of.series.values()) {
          let tall = height * values.at(n) / most
          place(bottom, dx: width * (n + 0.15), dy: -base, rect(width: width * 0.7, height: tall, fill: shade))
          base += tall
        }
        if of.plan != () {
          place(bottom, dx: width * n, dy: -height * of.plan.at(n) / most, line(length: width, stroke: 1.2pt + ink))
        }
        if calc.rem(n, every) == 0 {
          place(bottom, dx: width * (n + 0.5) - 10mm, dy: 4mm, box(width: 20mm, align(center, of.names.at(n))))
        }
      }
    })
  })
}

#grid(
  columns: (1fr, auto),
  gutter: 1em,
  stack(spacing: 0.9em, text(soft, report.project), text(17pt, strong(report.tunnel)), text(12pt, report.title)),
  if logo != () { image(bytes(logo), width: 45mm, height: 16mm, fit: "contain", alt: report.project) },
)
#line(length: 100%, stroke: 1.2pt + shades.at(1))
#par(text(11pt, report.lead))
#for row in report.summary.rows {
  let tile((title, value)) = stack(spacing: 0.6em, text(8pt, soft, title), text(13pt, strong(value)))
  block(above: 1.5em, grid(columns: (1fr,) * 5, row-gutter: 1.3em, ..report.summary.titles.zip(row).map(tile)))
}
#if report.comments != () [== Comments]
#for (author, words) in report.comments { par[#words #h(0.5em) #text(soft, author)] }
#for section in report.sections {
  heading(level: 2, section.title)
  if "bars" in section { bars(section.bars) }
  for (n, sentence) in section.sentences.enumerate() {
    let size = if section.sentences.len() > 2 { 8pt } else { 9pt }
    block(spacing: 0.9em, sticky: n == 0 and section.tables != (), text(size, sentence))
  }
  for each in section.tables { figures(each) }
}
#block(above: 2em, text(8pt, soft, report.note))

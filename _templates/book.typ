// The look of the PDF. pdf.lua appends the pages.

#let horizontalrule = line(length: 100%, stroke: 0.4pt)
#let divider = () => horizontalrule

#let boxed(body) = context block(
  breakable: measure(body, width: 16cm).height > 9cm,
  width: 100%, inset: 8pt, fill: luma(248), stroke: (left: 1.5pt + luma(120)), body,
)

#let legend(body) = block(sticky: true, above: 1.4em, below: 0.6em, text(size: 0.9em, body))

#let picture(file, pixels, caption) = block(breakable: false, above: 1.4em, below: 1.4em, {
  align(center, image(file, width: calc.min(100, pixels / 8) * 1%))
  text(size: 0.9em, caption)
})

#let book(title: "", body) = {
  set document(title: title)
  set page(paper: "a4", margin: (x: 2.2cm, y: 2.4cm))
  set text(size: 10.5pt, lang: "en")
  set par(justify: true)
  set table(inset: 4pt, stroke: (x, y) => (bottom: if y == 0 { 0.7pt } else { 0.3pt + luma(190) }))
  show table: set text(size: 0.85em)
  show table: set par(justify: false)
  show figure: set block(breakable: true)
  show terms: set par(justify: false)
  show link: set text(fill: rgb("#00538a"))
  show raw.where(block: true): set text(size: 7.4pt) // a line of 100 characters fits
  show raw.where(block: true): set par(justify: false)
  show heading: set block(above: 1.5em, below: 0.9em)
  show heading.where(level: 1): it => pagebreak(weak: true) + text(size: 1.25em, it)

  v(4cm)
  align(center, text(size: 24pt, weight: "bold", title))
  v(2cm)
  outline(depth: 1, title: none)
  set page(numbering: "1")
  body
}

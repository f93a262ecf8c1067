-- The pages as one Typst document. book.typ defines the functions that it calls.

local address = (os.getenv("TLCORE_BOOK_URL") or ""):match(".+")

local function wrapped(call, blocks)
  return pandoc.Blocks { pandoc.RawBlock("typst", "#" .. call .. "[") }
    .. blocks
    .. { pandoc.RawBlock("typst", "]") }
end

local function label(page, anchor)
  return (page:match("[^/]*$") .. "--" .. anchor):gsub("[^%w_-]", "-")
end

-- Anchors become labels that are unique in the book.
local function anchored(page, labels)
  local function mark(element)
    local name = element.identifier ~= "" and label(page.name, element.identifier)
    if not name or labels[name] then return nil end
    labels[name] = true
    return "#metadata(none)<" .. name .. ">"
  end
  local function block(element)
    local anchor = mark(element)
    element.identifier = ""
    return anchor and { pandoc.RawBlock("typst", anchor), element } or element
  end
  local blocks = pandoc.Blocks { pandoc.Div(page.blocks, { id = "top" }) }
  return blocks:walk {
    Div = function(div)
      if div.content[1] and div.content[1].t == "Header" then -- after any page break
        local anchor = mark(div)
        div.identifier = ""
        if anchor then div.content:insert(2, pandoc.RawBlock("typst", anchor)) end
        return div
      end
      return block(div)
    end,
    Figure = block,
    Table = block,
    Span = function(span)
      local anchor = mark(span)
      span.identifier = ""
      return anchor and { pandoc.RawInline("typst", anchor), span } or span
    end,
  }
end

local function formula(source)
  -- Typst drops the usual room round a sign beside \;, and pandoc makes \! a whole letter wide.
  source.text = source.text:gsub("\\[;!]", " "):gsub("{,}", "\\text{,}")
    :gsub("&&%s*(%(%d+%))", "&& \\qquad %1") -- the number of a step stands clear of it
    :gsub("\\[bB]igl", "\\left"):gsub("\\[bB]igr", "\\right"):gsub("\\[bB]ig%f[%A]", "") -- else spaced as words
    :gsub("\\left\\lVert", "\\lVert"):gsub("\\right\\rVert", "\\rVert") -- else spaced as relations
  local text = pandoc.write(pandoc.Pandoc { pandoc.Plain { source } }, "typst", { wrap_text = "none" })
  local mended = text:gsub("%f[%w]sect%f[%W]", "inter") -- Typst has renamed a few symbols
  for _, sign in ipairs { "dot", "times", "minus", "dash" } do
    mended = mended:gsub(sign .. "%.circle", sign .. ".o")
  end
  -- Typst keeps a space beside a word: in sign(x), in error/L and in 20,000.
  mended = mended:gsub('("%)?) (\\[(/])', "%1%2"):gsub(' "%) ', ' ")')
  mended = mended:gsub('(%d+) upright%(","%) (%d+)', '"%1,%2"')
  -- Bars in pairs are brackets, which Typst would space as relations.
  mended = mended:gsub("\\|(.-)\\|", ' class("opening", bar.v) %1 class("closing", bar.v)')
  if source.mathtype == "InlineMath" then mended = mended:gsub("^%$ ", "$") end
  return mended == text and source or pandoc.RawInline("typst", (mended:gsub("\n$", "")))
end

local function typeset(page, site, labels)
  local root = "/" .. pandoc.path.filename(site) .. "/"
  return page.blocks:walk {
    Figure = function(figure) -- the vector file in place of the page's bitmap
      local file, width
      local caption = pandoc.Blocks(figure.caption.long)
      figure:walk {
        Image = function(image) width = tonumber((image.attributes.style or ""):match("[%d.]+")) end,
        Link = function(link) file = file or link.target:match("^%.%./(.*%.svg)$") end,
      }
      if not file then return nil end
      return wrapped(("picture(%q, %d)"):format(root .. file, math.floor(width or 600)), caption)
    end,
  }:walk {
    Span = function(span)
      if span.classes:includes("files") or span.classes:includes("backrefs") then return {} end
      if span.classes:includes("caption-number") then return { pandoc.Strong(pandoc.utils.stringify(span):match("^(.-) ?$")), " " } end
      if span.classes:includes("note") then return { pandoc.LineBreak(), span } end
      if span.classes:includes("sd-outline-secondary") then return { pandoc.LineBreak(), "(", span, ")" } end -- a scope
      if span.classes:includes("slider") then return { "Shown: ", span } end
    end,
    Link = function(link)
      if link.target:match("^https?:") then return nil end
      local download = link.target:match("^%.%./([^#]*)$")
      if download and not download:match("%.html$") then -- a file of the site, which paper must name
        if address then return pandoc.Link(link.content, address:gsub("/$", "") .. "/" .. download) end
        if pandoc.utils.stringify(link) == download then return link.content end
        return link.content .. { " (", pandoc.Link(pandoc.Code(download), link.target), " on the site)" }
      end
      local file, anchor = link.target:match("^([^#]*)#?(.*)$")
      local name = label(file == "" and page.name or file:gsub("%.html$", ""), anchor == "" and "top" or anchor)
      name = labels[name] and name or labels[pandoc.utils.stringify(link)] -- a citation, by its key
      return name and pandoc.Link(link.content, "#" .. name) or link.content
    end,
    Image = function() return {} end,
    Math = formula,
    Str = function(word) return pandoc.Str((word.text:gsub("^%(%-(%d)", "(−%1"))) end, -- Typst mends other minus signs
    Para = function(para) -- a heading such as "Solution"
      if #para.content == 1 and para.content[1].t == "Strong" then return wrapped("block(sticky: true)", pandoc.Blocks { para }) end
    end,
    Table = function(grid)
      local caption = pandoc.Blocks(grid.caption.long)
      grid.caption = { long = {} }
      grid.attr = pandoc.Attr("", grid.classes .. { "typst:no-figure" })
      local widths = grid.classes:includes("claims") and { 0.2, 0.63, 0.17 } or {}
      for place, column in ipairs(grid.colspecs) do
        grid.colspecs[place] = { pandoc.AlignLeft, widths[place] }
      end
      if #caption == 0 then return wrapped("tabled", pandoc.Blocks { grid }) end
      return wrapped("numbered", wrapped("legend", caption) .. { grid })
    end,
    Div = function(div)
      if div.classes:includes("admonition") or div.classes:includes("proof") then
        return wrapped("boxed", div.content)
      elseif div.classes:includes("citation") then
        local entry = pandoc.utils.blocks_to_inlines(div.content, { pandoc.Space() })
        entry:insert(1, pandoc.RawInline("typst", "#reference["))
        return pandoc.Para(entry .. { pandoc.RawInline("typst", "]") })
      end
      if div.classes:includes("listing") then
        div.content = wrapped("legend", pandoc.Blocks { div.content:remove(1) }) .. div.content
      end
      local language = table.concat(div.classes, " "):match("highlight%-(%a+)")
      return div.content:walk {
        CodeBlock = function(code)
          if language then code.classes = { (language:gsub("default", "python"):gsub("pycon", "python")) } end
          return code
        end,
      }
    end,
  }
end

return function(pages, site)
  local labels, book = {}, pandoc.Blocks {}
  for _, page in ipairs(pages) do
    if page.name:match("bibliography$") then
      page.blocks:walk {
        Div = function(div)
          local key = div.classes:includes("citation") and pandoc.utils.stringify(div):match("%[(.-)%]")
          if key then labels[key] = label(page.name, div.identifier) end
        end,
      }
    end
    page.blocks = anchored(page, labels)
  end
  for _, page in ipairs(pages) do book:extend(typeset(page, site, labels)) end
  for place = #book - 1, 1, -1 do -- a table with no caption keeps the paragraph that introduces it
    if book[place].t == "Para" and book[place + 1].text == "#tabled[" then
      book:insert(place + 1, pandoc.RawBlock("typst", "]"))
      book:insert(place, pandoc.RawBlock("typst", "#block(sticky: true, width: 100%)["))
    end
  end
  return pandoc.write(pandoc.Pandoc(book), "typst", { wrap_text = "none" })
end

-- The pages as one Typst document. book.typ defines the functions that it calls.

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
      if span.classes:includes("slider") then return { "Shown: ", span } end
    end,
    Link = function(link)
      if link.target:match("^https?:") then return nil end
      local file, anchor = link.target:match("^([^#]*)#?(.*)$")
      local name = label(file == "" and page.name or file:gsub("%.html$", ""), anchor == "" and "top" or anchor)
      name = labels[name] and name or labels[pandoc.utils.stringify(link)] -- a citation, by its key
      return name and pandoc.Link(link.content, "#" .. name) or link.content
    end,
    Image = function() return {} end,
    Math = function(formula) -- Typst has renamed a few of the symbols that pandoc writes
      local text = pandoc.write(pandoc.Pandoc { pandoc.Plain { formula } }, "typst", { wrap_text = "none" })
      local renamed = text:gsub("%f[%w]sect%f[%W]", "inter")
      for _, sign in ipairs { "dot", "times", "minus", "dash" } do
        renamed = renamed:gsub(sign .. "%.circle", sign .. ".o")
      end
      if renamed ~= text then return pandoc.RawInline("typst", (renamed:gsub("\n$", ""))) end
    end,
    Table = function(grid)
      local caption = pandoc.Blocks(grid.caption.long)
      grid.caption = { long = {} }
      grid.attr = pandoc.Attr("", grid.classes .. { "typst:no-figure" })
      local widths = grid.classes:includes("claims") and { 0.2, 0.65, 0.15 } or {}
      for place, column in ipairs(grid.colspecs) do
        grid.colspecs[place] = { pandoc.AlignLeft, widths[place] }
      end
      return wrapped("legend", caption) .. { grid }
    end,
    Div = function(div)
      if div.classes:includes("admonition") or div.classes:includes("proof") then
        return wrapped("boxed", div.content)
      elseif div.classes:includes("citation") then
        return pandoc.Para(pandoc.utils.blocks_to_inlines(div.content, { pandoc.Space() }))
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
  book = book:walk { -- Typst drops the usual room round a sign that has a TeX space beside it
    Math = function(math) return pandoc.Math(math.mathtype, (math.text:gsub("\\;", " "))) end,
  }
  return pandoc.write(pandoc.Pandoc(book), "typst", { wrap_text = "none" })
end

-- The search index: one entry for each section, claim and name of the reference.

local function text_of(blocks)
  local function drop() return {} end
  local words = pandoc.Blocks(blocks):walk {
    CodeBlock = drop,
    Image = drop,
    Span = function(span) return span.classes:includes("files") and {} or nil end,
    Table = function(grid) -- a chapter's summary repeats its claims
      if grid.classes:includes("claims") then return {} end
      local cells = pandoc.Blocks(grid.caption.long)
      for _, body in ipairs(grid.bodies) do
        for _, row in ipairs(body.body) do
          for _, cell in ipairs(row.cells) do cells:extend(cell.contents) end
        end
      end
      return cells
    end,
    Math = function(formula) -- Unicode where there is some, and never TeX
      local plain = pandoc.write(pandoc.Pandoc { pandoc.Plain { formula } }, "plain")
      return pandoc.Str(plain:find("$", 1, true) and "…" or (plain:gsub("\n", "")))
    end,
  }
  return (pandoc.write(pandoc.Pandoc(words), "plain", { wrap_text = "none" }):gsub("[ \n]+", " "))
end

return function(pages)
  local entries = pandoc.List()
  for _, page in ipairs(pages) do
    local page_title
    page.blocks:walk { Header = function(header) page_title = page_title or header.content end }
    local function add(anchor, title, blocks)
      entries:insert {
        url = page.name .. ".html#" .. anchor,
        page = text_of { pandoc.Plain(page_title) }:match("^ ?(.-) ?$"),
        title = title:match("^ ?(.-) ?$"),
        text = text_of(blocks),
      }
    end
    -- Inner parts are visited first, and each takes its text out of the part around it.
    page.blocks:walk {
      Div = function(div)
        local first = div.content[1]
        if div.classes:includes("claim") then
          add(div.identifier, div.identifier, div.content)
        elseif first and first.t == "Header" then
          add(div.identifier, text_of { pandoc.Plain(first.content) }, { table.unpack(div.content, 2) })
          return {}
        end
      end,
      DefinitionList = function(list)
        local term, definitions = table.unpack(list.content[1])
        if term[1] and term[1].t == "Span" and term[1].classes:includes("entry") then
          add(term[1].identifier, term[1].identifier:match("[^.]*$"), definitions[1] or {})
          return {}
        end
      end,
    }
  end
  return "const SECTIONS = " .. pandoc.json.encode(entries) .. ";\n"
end

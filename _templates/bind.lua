-- Read the built pages once, and write the search index and the source of the PDF.
--   pandoc lua bind.lua SITE OUTPUT.typ TITLE PAGE...

local here = pandoc.path.directory(arg[0])
package.path = pandoc.path.join { here, "?.lua" }
local site, output, title = arg[1], arg[2], arg[3]

-- What only a screen needs: folded code, commands, and the chapter's copy of its references.
local function prose(element)
  for _, class in ipairs { "headerlink", "viewcode-link", "reproduce", "toctree-wrapper", "frame" } do
    if element.classes:includes(class) then return {} end
  end
  if element.identifier == "re-run-this-chapter" or element.identifier == "references" then return {} end
end

local function read_page(name)
  local html = pandoc.system.read_file(pandoc.path.join { site, name .. ".html" })
  html = html:match('<article class="bd%-article">(.*)</article>')
    :gsub('<details class="[^"]*above%-input">.-</details>', "")
    :gsub("<details", "<div"):gsub("</details>", "</div>")
    :gsub("<summary[^>]*>", "<p><strong>"):gsub("</summary>", "</strong></p>")
    :gsub("<svg.-</svg>", "")
    :gsub('<p class="admonition%-title"[^>]*>(.-)</p>', "<p><strong>%1</strong></p>")
    :gsub('<dt class="sig[^"]*" id="([^"]*)">', '<dt><span class="entry" id="%1"></span>')
    :gsub('<(%a+) class="math[^"]*"', "<%1") -- pandoc then reads the TeX between \( and \)
    :gsub("<section", "<div"):gsub("</section>", "</div>")
  local document = pandoc.read(html, "html+tex_math_single_backslash-auto_identifiers")
  return { name = name, blocks = document.blocks:walk { Div = prose, Span = prose, Link = prose } }
end

local pages = pandoc.List { table.unpack(arg, 4) }:map(read_page)
local _, index = pandoc.log.silence(function() return require("search")(pages) end)
pandoc.system.write_file(pandoc.path.join { site, "_static", "sections.js" }, index)
local preamble = pandoc.system.read_file(pandoc.path.join { here, "book.typ" })
local opening = ("\n#show: book.with(title: %q)\n"):format(title)
pandoc.system.write_file(output, preamble .. opening .. require("pdf")(pages, site))

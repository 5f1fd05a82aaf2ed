"""A MkDocs hook that turns the manual's LaTeX into MathML, so that a page needs no script and no network."""

import html
import re

from latex2mathml.converter import convert

# What pymdownx.arithmatex leaves for a script to typeset: \(...\) in a span, or \[...\] in a div.
FORMULA = re.compile(r'<(span|div) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>', re.DOTALL)


def typeset(found: re.Match[str]) -> str:
    tag, latex = found.groups()
    mathml = convert(html.unescape(latex), display="block" if tag == "div" else "inline")
    return f'<{tag} class="formula">{mathml}</{tag}>'


def on_page_content(page_html: str, **_: object) -> str:
    return FORMULA.sub(typeset, page_html)

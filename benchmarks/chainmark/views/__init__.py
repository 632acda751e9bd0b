"""Results as people read them. Nothing here measures.

`answers`, `runs`, `profiles` and `gates` word each fact once, as `blocks`.
`terminal`, `page` and `markdown` render them.
"""

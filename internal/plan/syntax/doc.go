// Package syntax turns SQL text into checked syntax trees.
//
// DuckDB's parser supplies the tree, so the dialect is exactly DuckDB's. The
// lexer here exists for what that parser cannot do: recognise a statement seen
// before with other literals, read hints, and locate table names in the text.
// Comments are blanked before DuckDB sees the text, so what was checked is what
// runs even where the two lexers would disagree.
package syntax

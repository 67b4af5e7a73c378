package arrowjson

// AppendObject appends row i as an object, with a name for each column.
func (r Rows) AppendObject(buf []byte, names []string, i int) []byte {
	buf = append(buf, '{')
	for n, encode := range r {
		buf = encode(append(AppendString(separate(buf, n), names[n]), ':'), i)
	}
	return append(buf, '}')
}

package catalog

// Idle makes it as if the lake had not been asked anything for longer than it keeps a table.
func (l *Lake) Idle() {
	l.swept.Add(-moment(2 * idleLife))
	for _, h := range l.handles.Range {
		h.(*handle).latest.Load().checked.Add(-moment(2 * idleLife))
	}
}

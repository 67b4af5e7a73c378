package catalog

// AsWritten returns the name that ns.table or catalog.ns.table spells, without
// asking any catalog whether it exists.
func (l *Lake) AsWritten(parts []string) (Name, error) {
	_, name, err := l.asWritten(parts)
	return name, err
}

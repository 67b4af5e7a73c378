package plan

import "github.com/iceblink/iceblink/internal/fault"

// OverEmptyTables returns a query with an empty table in place of each name, for
// the engine to work out the types of its parameters.
func (env *Env) OverEmptyTables(source *Source) (string, error) {
	if name := env.find(source, forbiddenFunction); name != "" {
		return "", fault.Errorf(fault.Forbidden, "the function %s is not allowed", name)
	}
	return env.overStandIns(source, new([]string))
}

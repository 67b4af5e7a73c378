// Package process runs this program's serve command as a process of its own, for
// those who must measure a server alone, or kill it.
package process

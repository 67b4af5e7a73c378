// Package version says which release of Iceblink this program is.
package version

// Package auth decides who may use the server, for every protocol alike.
package auth

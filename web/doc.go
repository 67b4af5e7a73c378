// Package web serves the console. Its TypeScript source is in src, and the build
// in dist is committed, so that building Iceblink needs no Node.js.
package web

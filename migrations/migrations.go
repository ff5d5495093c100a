// Package migrations holds the database's schema as goose migrations.
// A released migration is never edited.
package migrations

import "embed"

// Files are the migrations, at the root of the file system.
//
//go:embed *.sql
var Files embed.FS

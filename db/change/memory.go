package change

import "reflect"

// Memory returns the one T that goes with a database, at first its zero value. It is for
// a feature that keeps a replica of its rows, which it must check before each use.
func Memory[T any](d *DB) *T {
	held, found := d.memory.Load(reflect.TypeFor[T]())
	if !found {
		held, _ = d.memory.LoadOrStore(reflect.TypeFor[T](), new(T))
	}
	kept, _ := held.(*T)
	return kept
}

// DB is the database that the transaction runs on.
func (t *Tx) DB() *DB { return t.db }

// AtEnd has fn called as the transaction ends, whatever comes of it.
func (t *Tx) AtEnd(fn func(panicked bool)) { t.atEnd = append(t.atEnd, fn) }

package change

// Outcome is what an operation that creates or updates did.
type Outcome int

// Only Created and Updated leave an audit event.
const (
	Unchanged Outcome = iota
	Created
	Updated
)

func (o Outcome) String() string {
	switch o {
	case Created:
		return "created"
	case Updated:
		return "updated"
	default:
		return "unchanged"
	}
}

package secrets

import "context"

const checkpointPath = "checkpoint"

// CheckpointRecord is a signed head of the audit log, kept out of reach of
// someone who holds only the database.
type CheckpointRecord struct {
	Size   int64  `json:"size,string"` // entries covered
	Signed string `json:"signed"`
}

type checkpointWire struct {
	header
	CheckpointRecord
}

// PutCheckpoint stores r, unless the stored checkpoint covers as many entries.
func (s *Store) PutCheckpoint(ctx context.Context, r CheckpointRecord) error {
	return advance(ctx, s.backend, checkpointPath, checkpointWire{currentHeader, r}, func(w checkpointWire) int64 { return w.Size })
}

// Checkpoint returns the largest checkpoint stored, or ErrNotFound.
func (s *Store) Checkpoint(ctx context.Context) (CheckpointRecord, error) {
	w, _, err := load[checkpointWire](ctx, s.backend, checkpointPath)
	return w.CheckpointRecord, err
}

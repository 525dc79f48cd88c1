package shop

import "testing"

func TestTotal(t *testing.T) {
	t.Run("empty cart", func(t *testing.T) {
		if got := Total(); got != 0 {
			t.Errorf("got %d, want 0", got)
		}
	})
	t.Run("two items", func(t *testing.T) {
		if got := Total(250, 200); got != 450 {
			t.Errorf("got %d, want 450", got)
		}
	})
}

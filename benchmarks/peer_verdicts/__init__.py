"""The same saved outputs, graded by another tool and by skilleval from that tool's own suite."""

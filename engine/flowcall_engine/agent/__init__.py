"""What a conversation's agent is told, and how the flow's own model is asked."""

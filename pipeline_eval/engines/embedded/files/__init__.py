"""Readers for each file format. Text stays text until the gate says what it means, so no reader guesses a type."""

"""The Runs, Run and Denials pages."""

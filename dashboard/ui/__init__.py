"""What all pages share: derived forms, safe rendering, base templates, styles and scripts."""

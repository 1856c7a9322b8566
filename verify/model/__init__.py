"""The records that every other layer passes around: claims, findings, figures and options."""

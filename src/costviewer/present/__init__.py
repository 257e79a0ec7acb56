"""Tables, legends and sentences, without Qt, for the window and the terminal alike."""

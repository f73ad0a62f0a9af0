% Engraves a page of scales.
\version "2.24.0"
\relative c' { \repeat unfold 24 { c8 d e f g a b c b a g f e d c4 } }

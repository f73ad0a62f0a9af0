;; The compiler's work on this is mostly its own library.
(define (insert item items)
  (if (or (null? items) (< item (car items)))
      (cons item items)
      (cons (car items) (insert item (cdr items)))))
(define (sorted items) (if (null? items) '() (insert (car items) (sorted (cdr items)))))
(write (sorted (read)))

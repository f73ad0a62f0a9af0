;;; Four threads allocate, from libgc and from malloc, through 10,000 collections.

(use-modules (ice-9 threads) (system foreign))

(define (c-function name result arguments)
  (pointer->procedure result (dynamic-func name (dynamic-link)) arguments))
(define malloc (c-function "malloc" '* (list size_t)))
(define free (c-function "free" void '(*)))

(define (collections) (assq-ref (gc-stats) 'gc-times))

(define (allocate)
  (while (< (collections) 10000)
    (do ((round 0 (1+ round))) ((= round 20))
      ;; Too large for malloc's cache, so it takes the arena's lock.
      (free (malloc 5000))
      (make-vector 100 round))
    (gc)))

(for-each join-thread (map (lambda (_) (call-with-new-thread allocate)) (iota 4)))
(gc-disable)
(format #t "count=~a\n" (collections))

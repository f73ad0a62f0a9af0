;;; guile heap.scm list|tree MEGABYTES COLLECTIONS
;;;
;;; Builds a heap of that shape and size, and collects it. Then prints what Guile and libgc say of
;;; those collections: their count, the process's CPU time in them, and their real time.

(use-modules (ice-9 match) (system foreign))

(define (libgc-function name result)
  (pointer->procedure result (dynamic-func name (dynamic-link)) '()))

(define (tree bytes)
  (if (< bytes 32)
      #f
      (let ((third (quotient (- bytes 32) 3)))
        (vector (tree third) (tree third) (tree third)))))

;; A tree's size goes in powers of 3, so many small ones come closer to what is asked for.
(define (forest megabytes)
  (list->vector (map (lambda (_) (tree (* 32 3280))) (iota (* 10 megabytes)))))

(define heap #f)

(match (cdr (command-line))
  ((shape (= string->number megabytes) (= string->number collections))
   (let ((figure (lambda (name) (assq-ref (gc-stats) name))))
     (gc-disable)
     (set! heap (if (equal? shape "list") (make-list (* 62500 megabytes) 0) (forest megabytes)))
     (gc-enable)
     (gc)
     (let ((count (figure 'gc-times)) (cpu (figure 'gc-time-taken)))
       ((libgc-function "GC_start_performance_measurement" void))
       (do ((done 0 (1+ done))) ((= done collections)) (gc))
       (format #t "before=~a count=~a cpu_ns=~a wall_ms=~a\n"
               count
               (- (figure 'gc-times) count)
               (- (figure 'gc-time-taken) cpu)
               ((libgc-function "GC_get_full_gc_total_time" unsigned-long)))))))

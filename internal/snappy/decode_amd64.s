//go:build !purego

#include "textflag.h"
#include "go_asm.h"

// An element is copied as a whole block, whatever its length. It starts at least
// SLACK bytes before the end of both buffers, which covers its tag, 64 bytes of
// content rounded up to a block, and the next tag.
#define SLACK 80

#define IN      R8
#define OUT     R9
#define START   R10
#define IN_END  R11
#define OUT_END R12
#define INFOS   R13
#define TAG     AX
#define INFO    BX
#define OFFSET  SI
#define FROM    DI

// BEGIN loads the arguments, which both loops share.
#define BEGIN \
	MOVQ dst_base+0(FP), START             \
	MOVQ dst_len+8(FP), OUT_END            \
	LEAQ -SLACK(START)(OUT_END*1), OUT_END \
	MOVQ d+48(FP), OUT                     \
	ADDQ START, OUT                        \
	MOVQ src_base+24(FP), IN               \
	MOVQ src_len+32(FP), IN_END            \
	LEAQ -SLACK(IN)(IN_END*1), IN_END      \
	ADDQ s+56(FP), IN                      \
	MOVQ infos+64(FP), INFOS

// func decodeRun(dst, src []byte, d, s int, infos *[256]tagInfo) (nextD, nextS int)
TEXT ·decodeRun(SB), NOSPLIT, $0-88
	BEGIN

reload:
	MOVBLZX (IN), TAG
	CMPQ    IN, IN_END
	JGE     done

	PCALIGN $32

next:
	CMPQ    OUT, OUT_END
	JGE     done
	LEAQ    (TAG)(TAG*1), INFO
	MOVWLZX 1(IN), OFFSET
	ANDL    tagInfo_mask(INFOS)(INFO*8), OFFSET
	ADDL    tagInfo_high(INFOS)(INFO*8), OFFSET
	MOVQ    OUT, FROM
	SUBQ    OFFSET, FROM
	CMPQ    FROM, START
	JLT     done
	CMPL    OFFSET, tagInfo_leastOffset(INFOS)(INFO*8)
	JB      unusual

	// Both places where the next tag could be are read before it is known which counts.
	MOVL    TAG, CX
	SHRL    $2, CX
	INCQ    IN
	MOVBLZX 1(IN)(CX*1), DX
	INCL    CX
	ANDL    $3, TAG
	CMOVQEQ IN, FROM
	CMOVLNE TAG, CX
	MOVBLZX (IN)(TAG*1), TAG
	CMOVLEQ DX, TAG
	ADDQ    CX, IN

	MOVOU (FROM), X0
	MOVOU 16(FROM), X1
	MOVL  tagInfo_length(INFOS)(INFO*8), CX
	MOVOU X0, (OUT)
	MOVOU X1, 16(OUT)
	ADDQ  CX, OUT
	CMPQ  IN, IN_END
	JLT   next

done:
	SUBQ START, OUT
	MOVQ OUT, nextD+72(FP)
	SUBQ src_base+24(FP), IN
	MOVQ IN, nextS+80(FP)
	RET

	// The element is longer than a block, or repeats its own output.
unusual:
	MOVL  tagInfo_length(INFOS)(INFO*8), CX
	TESTL CX, CX
	JZ    done
	XORL  DX, DX
	ANDL  $3, TAG
	JNZ   backwards
	LEAQ  1(IN), FROM
	LEAQ  (FROM)(CX*1), IN
	JMP   words

backwards:
	TESTL OFFSET, OFFSET
	JZ    done
	LEAQ  1(IN)(TAG*1), IN
	CMPL  OFFSET, $8
	JAE   words

bytes:
	MOVBLZX (FROM)(DX*1), TAG
	MOVB    TAG, (OUT)(DX*1)
	INCL    DX
	CMPL    DX, CX
	JB      bytes
	ADDQ    CX, OUT
	JMP     reload

words:
	MOVQ (FROM)(DX*1), TAG
	MOVQ TAG, (OUT)(DX*1)
	MOVQ 8(FROM)(DX*1), TAG
	MOVQ TAG, 8(OUT)(DX*1)
	ADDL $16, DX
	CMPL DX, CX
	JB   words
	ADDQ CX, OUT
	JMP  reload

#define NUMBER AX
#define COPY   DX
#define SPELT  CX
#define MASK   DI
#define BYTES  R14

// func decodePairs(dst, src []byte, d, s int, infos *[256]tagInfo) (nextD, nextS int)
TEXT ·decodePairs(SB), NOSPLIT, $0-88
	BEGIN
	CMPQ IN, IN_END
	JGE  done

	// Literals mostly have the length of the one before, so that is assumed, and the processor need not wait for it.
length:
	MOVBLZX (IN), BYTES
	TESTL   $0xf3, BYTES
	JNZ     done
	MOVL    BYTES, SPELT
	LEAL    8(SPELT)(SPELT*1), SPELT
	MOVQ    $-1, MASK
	SHLQ    CX, MASK
	SHRL    $3, SPELT

	PCALIGN $32

next:
	CMPB    (IN), BYTES
	JNE     length
	CMPQ    OUT, OUT_END
	JGE     done
	MOVBLZX 1(IN)(SPELT*1), COPY
	LEAQ    (COPY)(COPY*1), INFO
	MOVWLZX 2(IN)(SPELT*1), OFFSET
	ANDL    tagInfo_mask(INFOS)(INFO*8), OFFSET
	ADDL    tagInfo_high(INFOS)(INFO*8), OFFSET
	CMPL    OFFSET, $8
	JB      done
	NEGQ    OFFSET
	ADDQ    OUT, OFFSET
	CMPQ    OFFSET, START
	JLT     done
	MOVL    tagInfo_length(INFOS)(INFO*8), INFO
	ADDL    SPELT, INFO
	MOVQ    (OFFSET), NUMBER
	XORQ    1(IN), NUMBER
	ANDQ    MASK, NUMBER
	XORQ    1(IN), NUMBER
	MOVQ    NUMBER, (OUT)
	CMPL    INFO, $8
	JNE     repeats

advance:
	ADDQ INFO, OUT
	ANDL $3, COPY
	ADDQ SPELT, IN
	LEAQ 2(IN)(COPY*1), IN
	CMPQ IN, IN_END
	JLT  next

done:
	SUBQ START, OUT
	MOVQ OUT, nextD+72(FP)
	SUBQ src_base+24(FP), IN
	MOVQ IN, nextS+80(FP)
	RET

	// A copy from eight bytes back repeats the number, for up to 60 bytes more.
repeats:
	ADDQ       $8, OFFSET
	CMPQ       OFFSET, OUT
	JNE        done
	MOVQ       NUMBER, X0
	PUNPCKLQDQ X0, X0
	MOVOU      X0, 8(OUT)
	MOVOU      X0, 24(OUT)
	MOVOU      X0, 40(OUT)
	MOVOU      X0, 56(OUT)
	JMP        advance
